//! OpenCL's codes, and its ways of passing lists and answers.

pub type Outcome<T = ()> = Result<T, i32>;

pub const OUT_OF_HOST_MEMORY: i32 = -6;
pub const INVALID_VALUE: i32 = -30;
pub const INVALID_CONTEXT: i32 = -34;
pub const INVALID_IMAGE_FORMAT_DESCRIPTOR: i32 = -39;
pub const INVALID_EVENT_WAIT_LIST: i32 = -57;
pub const INVALID_OPERATION: i32 = -59;
pub const INVALID_GL_OBJECT: i32 = -60;
pub const INVALID_GL_SHAREGROUP_REFERENCE: i32 = -1000;

/// An argument that is a list of handles or properties. It has as many items as the call says.
#[repr(transparent)]
pub struct List(*const usize);

impl List {
    pub fn read(&self, count: u32) -> Outcome<Vec<usize>> {
        if self.0.is_null() != (count == 0) {
            return Err(INVALID_VALUE);
        }
        // SAFETY: by the type's invariant each index is within the list.
        Ok((0..count as usize)
            .map(|index| unsafe { self.0.add(index).read() })
            .collect())
    }

    /// The value of a key, in a list of pairs that ends in 0.
    pub fn property(&self, key: usize) -> Option<usize> {
        // SAFETY: reading stops at the 0.
        let item = |index| unsafe { self.0.add(index).read() };
        let mut keys = (0..)
            .step_by(2)
            .take_while(|&index| !self.0.is_null() && item(index) != 0);
        keys.find(|&index| item(index) == key)
            .map(|index| item(index + 1))
    }
}

/// An argument through which a call returns items: null, or room for as many items as the call
/// says.
#[repr(transparent)]
pub struct Output<T>(*mut T);

impl<T: Copy> Output<T> {
    pub fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    pub fn write(&self, items: &[T]) {
        if self.is_wanted() {
            // SAFETY: callers have checked the room.
            unsafe { self.0.copy_from(items.as_ptr(), items.len()) };
        }
    }
}

/// Answers a `clGet*Info` call.
pub fn answer(bytes: &[u8], capacity: usize, value: Output<u8>, size: Output<usize>) -> Outcome {
    if value.is_wanted() && capacity < bytes.len() {
        return Err(INVALID_VALUE);
    }
    value.write(bytes);
    size.write(&[bytes.len()]);
    Ok(())
}

pub fn text(text: &str) -> Vec<u8> {
    [text.as_bytes(), &[0]].concat()
}

pub fn word(word: usize) -> Vec<u8> {
    word.to_ne_bytes().into()
}

pub fn integer(integer: u32) -> Vec<u8> {
    integer.to_ne_bytes().into()
}
