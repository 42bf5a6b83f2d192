//! Walks over the resources of a batch, however they are nested.

use super::ErasedResource;
use crate::error::Result;

/// The resources that are mapped together. One resource alone is a batch too.
///
/// They are visited in place, since collecting them in a list would allocate in every frame.
pub(super) trait Members {
    fn for_each<'a>(&'a mut self, visit: &mut dyn FnMut(&'a mut ErasedResource));

    fn first(&mut self) -> Option<&mut ErasedResource> {
        let mut first = None;
        self.for_each(&mut |member| {
            first.get_or_insert(member);
        });
        first
    }

    /// Visits the members until one fails. It suits a map, which may stop half way.
    fn until_error(
        &mut self,
        visit: &mut dyn FnMut(&mut ErasedResource) -> Result<()>,
    ) -> Result<()> {
        let mut result = Ok(());
        self.for_each(&mut |member| {
            if result.is_ok() {
                result = visit(member);
            }
        });
        result
    }

    /// Visits every member, and returns the first error. It suits an unmap, which must reach them
    /// all.
    fn despite_errors(
        &mut self,
        visit: &mut dyn FnMut(&mut ErasedResource) -> Result<()>,
    ) -> Result<()> {
        let mut result = Ok(());
        self.for_each(&mut |member| {
            let visited = visit(member);
            if result.is_ok() {
                result = visited;
            }
        });
        result
    }
}

impl Members for ErasedResource {
    fn for_each<'a>(&'a mut self, visit: &mut dyn FnMut(&'a mut ErasedResource)) {
        visit(self);
    }
}
