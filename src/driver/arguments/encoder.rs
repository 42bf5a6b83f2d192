//! Collects the arguments of one launch, laid out as C would.

use super::{Encode, Role, TrackedPointer};
use crate::driver::MemoryUse;
use bytemuck::Pod;
use smallvec::SmallVec;
use std::ops::Range;

/// The longest tuple of arguments.
pub(in crate::driver) const MAX_ARGUMENTS: usize = 32;
/// The size of all parameters that every driver and GPU allows a kernel.
pub(in crate::driver) const USUAL_BYTES: usize = 4096;
const USUAL_USES: usize = 128;

/// The bytes that a kernel receives, and the memory that they refer to.
///
/// It lives on the stack, so that a launch allocates nothing unless it is unusually large.
pub struct Encoder<'a> {
    pub(in crate::driver) bytes: SmallVec<[u8; USUAL_BYTES]>,
    pub(in crate::driver) parameters: SmallVec<[Parameter; MAX_ARGUMENTS]>,
    pub(in crate::driver) uses: SmallVec<[MemoryUse<'a>; USUAL_USES]>,
}

/// What is passed for one of the kernel's parameters.
pub(in crate::driver) struct Parameter {
    /// Where it lies among the encoder's bytes.
    pub bytes: Range<usize>,
    /// The Rust type, for the error about a wrong size.
    pub type_name: &'static str,
    pub is_slice: bool,
}

impl<'a> Encoder<'a> {
    pub(in crate::driver) fn new() -> Self {
        Self {
            bytes: SmallVec::new(),
            parameters: SmallVec::new(),
            uses: SmallVec::new(),
        }
    }

    /// Appends one element of a launch's tuple.
    pub(super) fn argument<Form, A: Encode<Form>>(&mut self, argument: &'a A) {
        self.pad_to(A::ALIGNMENT);
        let start = self.bytes.len();
        argument.encode(self);
        let type_name = match A::ROLE {
            Role::Declaration => return,
            Role::Pointer => "a device pointer or handle",
            Role::Value | Role::Slice => std::any::type_name::<A>(),
        };
        self.parameters.push(Parameter {
            bytes: start..self.bytes.len(),
            type_name,
            is_slice: A::ROLE == Role::Slice,
        });
    }

    /// Appends one field of a struct.
    pub fn field<Form, A: Encode<Form>>(&mut self, field: &'a A) {
        const {
            let is_field = !matches!(A::ROLE, Role::Declaration);
            assert!(
                is_field,
                "`Indirect` cannot be a field. Pass it beside the struct"
            );
        };
        field.encode(self);
    }

    /// Appends zeros up to the next multiple of `alignment`.
    pub fn pad_to(&mut self, alignment: usize) {
        let padded = self.bytes.len().next_multiple_of(alignment);
        self.bytes.resize(padded, 0);
    }

    pub(crate) fn plain<T: Pod>(&mut self, value: &T) {
        self.pad_to(align_of::<T>());
        self.bytes.extend_from_slice(bytemuck::bytes_of(value));
    }

    pub(crate) fn pointer(&mut self, TrackedPointer(handle, memory_use): TrackedPointer<'a>) {
        self.plain(&handle);
        self.uses.push(memory_use);
    }

    /// Keeps the uses of memory that `encode` declares, and none of its bytes.
    pub(super) fn only_uses(&mut self, encode: impl FnOnce(&mut Self)) {
        let end = self.bytes.len();
        encode(self);
        self.bytes.truncate(end);
    }

    /// Makes two parameters of each slice: its address, and its length.
    pub(in crate::driver) fn split_slices(&mut self) {
        while let Some(index) = self.parameters.iter().position(|it| it.is_slice) {
            let address = &mut self.parameters[index];
            address.is_slice = false;
            let middle = address.bytes.start + size_of::<u64>();
            let length = Parameter {
                bytes: middle..std::mem::replace(&mut address.bytes.end, middle),
                ..*address
            };
            self.parameters.insert(index + 1, length);
        }
    }
}
