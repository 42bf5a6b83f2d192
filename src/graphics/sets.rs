//! Makes references, slices and tuples of resources count as sets of resources.
//!
//! `map_all` takes a `ResourceSet`, and OpenCL's `acquire_all` a `ClResourceSet`. Each trait is
//! implemented by hand for a single resource. The impls for containers only pass the calls on to
//! their members, and are the same for both traits, so they are written once here.

/// Implements a trait of resource sets for `&mut S`, `[S]`, `[S; N]`, `Vec<S>` and tuples, wherever
/// their members implement it.
///
/// - `set` is the trait. Its method `visit` passes each resource to a closure, and `lend` returns a
///   guard for each.
/// - `lent` is the trait's associated type, which `lend` returns.
/// - `item` is what `visit` passes to the closure: a resource without its kind.
/// - `slice` is the struct that a slice, an array or a vector lends, and which this makes an
///   iterator. The caller declares it, with the fields `rest` and `on_this_thread`.
macro_rules! nested_sets {
    (set: $set:ident, lent: $lent:ident, item: $item:ty, slice: $slice:ident $(,)?) => {
        impl<'a, S: $set> Iterator for $slice<'a, S> {
            type Item = S::$lent<'a>;

            fn next(&mut self) -> Option<Self::Item> {
                self.nth(0)
            }

            fn nth(&mut self, n: usize) -> Option<Self::Item> {
                let member = self.rest.nth(n)?;
                Some(member.lend($crate::util::PRIVATE))
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                self.rest.size_hint()
            }
        }

        impl<S: $set> ExactSizeIterator for $slice<'_, S> {}

        impl<S: $set + ?Sized> $set for &mut S {
            type $lent<'a>
                = S::$lent<'a>
            where
                Self: 'a;

            fn visit<'a>(
                &'a mut self,
                private: $crate::util::Private,
                visit: &mut dyn FnMut(&'a mut $item),
            ) {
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

    // The impl for `$container`, which holds any number of `S` and may need more generics.
    (@slice $set:ident $lent:ident $slice:ident $item:ty, $container:ty, $($generics:tt)*) => {
        impl<S: $set, $($generics)*> $set for $container {
            type $lent<'a>
                = $slice<'a, S>
            where
                S: 'a;

            fn visit<'a>(
                &'a mut self,
                private: $crate::util::Private,
                visit: &mut dyn FnMut(&'a mut $item),
            ) {
                for member in self.iter_mut() {
                    member.visit(private, visit);
                }
            }

            fn lend(&mut self, _: $crate::util::Private) -> Self::$lent<'_> {
                $slice {
                    rest: self.iter_mut(),
                    on_this_thread: std::marker::PhantomData,
                }
            }
        }
    };

    // The impl for the tuples of one length, given the type and the index of each field.
    (@tuple $set:ident $lent:ident $item:ty, $($type:ident $index:tt)*) => {
        impl<$($type: $set),*> $set for ($($type,)*) {
            type $lent<'a>
                = ($($type::$lent<'a>,)*)
            where
                Self: 'a;

            fn visit<'a>(
                &'a mut self,
                private: $crate::util::Private,
                visit: &mut dyn FnMut(&'a mut $item),
            ) {
                $(self.$index.visit(private, visit);)*
            }

            fn lend(&mut self, private: $crate::util::Private) -> Self::$lent<'_> {
                ($(self.$index.lend(private),)*)
            }
        }
    };
}
pub(crate) use nested_sets;
