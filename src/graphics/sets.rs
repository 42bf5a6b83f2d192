//! How references, slices and tuples of resources are sets too, for CUDA and OpenCL alike.

/// Implements the trait `$set` for the containers of its implementors, and defines the iterator
/// that a slice lends.
macro_rules! nested_sets {
    ($set:ident, $lent:ident, $item:ty, $(#[$doc:meta])* $slice:ident) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $slice<'a, S> {
            rest: std::slice::IterMut<'a, S>,
            on_this_thread: std::marker::PhantomData<*const ()>,
        }

        impl<'a, S: $set> Iterator for $slice<'a, S> {
            type Item = S::$lent<'a>;

            fn next(&mut self) -> Option<Self::Item> {
                self.nth(0)
            }

            fn nth(&mut self, n: usize) -> Option<Self::Item> {
                self.rest.nth(n).map(|member| member.lend($crate::util::PRIVATE))
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                self.rest.size_hint()
            }
        }

        impl<S: $set> ExactSizeIterator for $slice<'_, S> {}

        impl<S: $set + ?Sized> $set for &mut S {
            type $lent<'a> = S::$lent<'a> where Self: 'a;

            fn visit<'a>(&'a mut self, private: $crate::util::Private, visit: &mut dyn FnMut(&'a mut $item)) {
                (**self).visit(private, visit);
            }

            fn lend(&mut self, private: $crate::util::Private) -> Self::$lent<'_> {
                (**self).lend(private)
            }
        }

        nested_sets!(@slice $set $lent $slice $item, [S],);
        nested_sets!(@slice $set $lent $slice $item, Vec<S>,);
        nested_sets!(@slice $set $lent $slice $item, [S; N], const N: usize);
        $crate::util::for_tuples!(nested_sets { @tuple $set $lent $item, });
    };
    (@slice $set:ident $lent:ident $slice:ident $item:ty, $type:ty, $($generics:tt)*) => {
        impl<S: $set, $($generics)*> $set for $type {
            type $lent<'a> = $slice<'a, S> where S: 'a;

            fn visit<'a>(&'a mut self, private: $crate::util::Private, visit: &mut dyn FnMut(&'a mut $item)) {
                self.iter_mut().for_each(|member| member.visit(private, visit));
            }

            fn lend(&mut self, _: $crate::util::Private) -> Self::$lent<'_> {
                $slice { rest: self.iter_mut(), on_this_thread: std::marker::PhantomData }
            }
        }
    };
    (@tuple $set:ident $lent:ident $item:ty, $($type:ident $index:tt)*) => {
        impl<$($type: $set),*> $set for ($($type,)*) {
            type $lent<'a> = ($($type::$lent<'a>,)*) where Self: 'a;

            fn visit<'a>(&'a mut self, private: $crate::util::Private, visit: &mut dyn FnMut(&'a mut $item)) {
                $(self.$index.visit(private, visit);)*
            }

            fn lend(&mut self, private: $crate::util::Private) -> Self::$lent<'_> {
                ($(self.$index.lend(private),)*)
            }
        }
    };
}
pub(crate) use nested_sets;
