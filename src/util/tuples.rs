//! The means to implement a trait for tuples of every length.

/// Calls a macro once for each tuple length from 1 to 16, with the tokens in braces and then `Type
/// index` pairs. With `[]` and a list of pairs after the macro's name, it goes through those.
macro_rules! for_tuples {
    ($apply:ident $({ $($first:tt)* })?) => {
        $crate::util::for_tuples!(
            $apply [$($($first)*)?]
            A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7
            I 8 J 9 K 10 L 11 M 12 N 13 O 14 P 15
        );
    };
    ($apply:ident [$($done:tt)*]) => {};
    ($apply:ident [$($done:tt)*] $type:tt $index:tt $($rest:tt)*) => {
        $apply!($($done)* $type $index);
        $crate::util::for_tuples!($apply [$($done)* $type $index] $($rest)*);
    };
}
pub(crate) use for_tuples;
