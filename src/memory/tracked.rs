use crate::driver::{Context, DriverObject, UseTracker};
use crate::error::{Error, Result};
use crate::sys::{
    self, Blank, CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC, CUarray, ResourceArray, output,
};
use crate::util::lock;
use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

/// Beyond this many, the descriptors are let go at the next exclusive borrow.
const MAX_KEPT: usize = 64;
const MAX_LENT: usize = 4096;

/// What every view of one piece of memory shares.
pub(crate) struct Tracked {
    pub uses: UseTracker,
    /// Texture and surface objects. They are lent for a borrow of the memory, so only `&mut self`
    /// removes any.
    descriptors: Mutex<HashMap<Key, u64>>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Texture {
        resource: [u64; 6],
        sampler: [u32; 14],
    },
    Surface {
        array: usize,
    },
}

impl Tracked {
    pub fn new(context: &Context) -> Self {
        Self::with_uses(UseTracker::new(context))
    }

    pub fn with_uses(uses: UseTracker) -> Self {
        Self {
            uses,
            descriptors: Mutex::default(),
        }
    }

    pub fn context(&self) -> &Context {
        self.uses.context()
    }

    fn descriptor(&self, key: Key, create: impl FnOnce() -> Result<u64>) -> Result<u64> {
        let mut descriptors = lock(&self.descriptors);
        if let Some(&handle) = descriptors.get(&key) {
            return Ok(handle);
        }
        if descriptors.len() >= MAX_LENT {
            return Err(Error::invalid(format!(
                "this memory has lent {MAX_LENT} different texture objects. Pass a changing \
                 setting to the kernel, not to the sampler; or call `view_mut` or `level_mut` now \
                 and then, which releases them"
            )));
        }
        let _current = self.context().make_current()?;
        let handle = create()?;
        descriptors.insert(key, handle);
        Ok(handle)
    }

    /// # Safety
    /// `resource` describes this owner's memory, and `identity` tells it from every other such
    /// description.
    pub unsafe fn texture(
        &self,
        identity: [u64; 6],
        resource: &CUDA_RESOURCE_DESC,
        sampler: &CUDA_TEXTURE_DESC,
    ) -> Result<u64> {
        let ([x, y, z], [r, g, b, a]) =
            (sampler.addressMode, sampler.borderColor.map(f32::to_bits));
        let [bias, min, max] = [
            sampler.mipmapLevelBias,
            sampler.minMipmapLevelClamp,
            sampler.maxMipmapLevelClamp,
        ]
        .map(f32::to_bits);
        let CUDA_TEXTURE_DESC {
            filterMode: filter,
            flags,
            maxAnisotropy: anisotropy,
            mipmapFilterMode: mips,
            ..
        } = *sampler;
        let key = Key::Texture {
            resource: identity,
            sampler: [
                x, y, z, r, g, b, a, bias, min, max, filter, flags, anisotropy, mips,
            ],
        };
        self.descriptor(key, || {
            // SAFETY: the pointers are to live values, the view is optional, and the caller vouches
            // for the memory.
            output(|handle| unsafe {
                sys::cuTexObjectCreate(handle, resource, sampler, std::ptr::null())
            })
        })
    }

    /// # Safety
    /// `array` is this owner's, and allows surfaces.
    pub unsafe fn surface(&self, array: CUarray) -> Result<u64> {
        let mut resource = CUDA_RESOURCE_DESC::blank();
        resource.resType = sys::CU_RESOURCE_TYPE_ARRAY;
        resource.res.array = ResourceArray { hArray: array };
        // SAFETY: the pointers are to live values, and the caller vouches for the array.
        let create = || output(|handle| unsafe { sys::cuSurfObjectCreate(handle, &resource) });
        self.descriptor(
            Key::Surface {
                array: array.addr(),
            },
            create,
        )
    }

    pub fn trim_descriptors(&mut self) {
        self.retire_descriptors_beyond(MAX_KEPT);
    }

    pub fn retire_descriptors(&mut self) {
        self.retire_descriptors_beyond(0);
    }

    fn retire_descriptors_beyond(&mut self, count: usize) {
        let descriptors = self
            .descriptors
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        if descriptors.len() > count {
            self.uses
                .retire(descriptors.drain().map(|(key, handle)| match key {
                    Key::Texture { .. } => DriverObject::Texture(handle),
                    Key::Surface { .. } => DriverObject::Surface(handle),
                }));
        }
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        self.retire_descriptors();
    }
}
