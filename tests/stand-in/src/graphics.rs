//! Registered GL and Direct3D objects. A mapping is a copy, taken at map and put back at unmap.

use crate::abi::*;
use crate::gl_buffer::BoundBuffer;
use crate::gl_context;
use crate::image::{Image, Lent};
use crate::memory::BlockKind;
use crate::state::{State, violation};
use crate::timeline::Lane;
use std::ptr::with_exposed_provenance_mut;
use std::slice::{from_raw_parts, from_raw_parts_mut};

const READ_ONLY: u32 = 1;
const WRITE_DISCARD: u32 = 2;

/// Which way bytes move between a graphics API's object and its mapping.
#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    FromObject,
    ToObject,
}

/// A registration, as a `CUgraphicsResource` names it.
pub struct Resource {
    pub origin: Origin,
    pub object: Contents,
    flags: u32,
    status: Status,
}

/// The graphics API's object behind a resource.
pub enum Origin {
    Gl {
        context: usize,
        name: u32,
    },
    #[cfg(windows)]
    D3d(crate::d3d::Registered),
}

/// What was registered.
#[derive(Clone, Copy)]
pub enum Contents {
    /// A buffer, with its size at the time. The driver never looks at that again.
    Buffer(usize),
    Image(Image),
}

enum Status {
    Unmapped,
    Mapped(Mapping),
    /// An unmap without a GL context leaves the resource neither mapped nor unmapped, for good.
    Stuck,
}

/// The memory of a resource while it is mapped.
pub struct Mapping {
    /// A buffer's block, or one for each level of an image.
    addresses: Vec<usize>,
    pub arrays: Option<Lent>,
}

impl Resource {
    pub fn new(origin: Origin, object: Contents, flags: u32) -> Self {
        Self {
            origin,
            object,
            flags,
            status: Status::Unmapped,
        }
    }

    pub fn mapping(&self) -> Outcome<&Mapping> {
        if let Status::Mapped(mapping) = &self.status {
            Ok(mapping)
        } else {
            Err(NOT_MAPPED)
        }
    }

    fn require_unmapped(&self) -> Outcome {
        require(matches!(self.status, Status::Unmapped), ALREADY_MAPPED)
    }

    fn block_sizes(&self) -> Vec<usize> {
        match self.object {
            Contents::Buffer(registered) => {
                let buffer = self.origin.reachable_gl_name().and_then(BoundBuffer::new);
                buffer.iter().for_each(BoundBuffer::check_shareable);
                vec![buffer.map_or(registered, |buffer| buffer.size)]
            }
            Contents::Image(image) => image.level_bytes(),
        }
    }

    /// Copies between the object and the block of one of its levels.
    fn transfer(&self, level: u32, bytes: &mut [u8], direction: Direction) {
        #[cfg(windows)]
        if let Origin::D3d(resource) = &self.origin {
            return resource.transfer(level, bytes, direction);
        }
        let Some(name) = self.origin.reachable_gl_name() else {
            return;
        };
        match self.object {
            Contents::Image(image) => image.transfer(name, level, bytes, direction),
            Contents::Buffer(_) => match BoundBuffer::new(name) {
                Some(buffer) if direction == Direction::ToObject => buffer.write(bytes),
                Some(buffer) => buffer.read(bytes),
                None => {}
            },
        }
    }
}

impl Origin {
    /// The object's GL name, if its context is current. The driver accepts another context, and a
    /// deleted object, in silence.
    fn reachable_gl_name(&self) -> Option<u32> {
        match *self {
            Self::Gl { context, name } => (gl_context::current() == Some(context)).then_some(name),
            #[cfg(windows)]
            Self::D3d(_) => None,
        }
    }

    /// Checks that this thread may use the object now.
    fn require_access(&self) -> Outcome {
        match self {
            Self::Gl { .. } => require_gl().map(drop),
            #[cfg(windows)]
            Self::D3d(resource) => {
                resource.check_lock();
                Ok(())
            }
        }
    }
}

impl State {
    fn require_access(&mut self, handles: &[usize]) -> Outcome {
        handles
            .iter()
            .try_for_each(|handle| self.resources.get(*handle)?.origin.require_access())
    }

    fn map(&mut self, handle: usize) -> Outcome {
        let mut addresses = Vec::new();
        for (level, size) in (0..).zip(self.resources.get(handle)?.block_sizes()) {
            let address = self.allocate(BlockKind::Mapped, size)?;
            let resource = self.resources.get(handle)?;
            self.blocks.get(address)?.read_only = resource.flags == READ_ONLY;
            if resource.flags != WRITE_DISCARD {
                // SAFETY: the block was just allocated with this size.
                let bytes =
                    unsafe { from_raw_parts_mut(with_exposed_provenance_mut(address), size) };
                resource.transfer(level, bytes, Direction::FromObject);
            }
            addresses.push(address);
        }
        let arrays = match self.resources.get(handle)?.object {
            Contents::Buffer(_) => None,
            Contents::Image(image) => Some(self.lend_arrays(image, &addresses)),
        };
        self.resources
            .get(handle)
            .map(|resource| resource.status = Status::Mapped(Mapping { addresses, arrays }))
    }

    fn unmap(&mut self, handle: usize, lane: Lane, has_access: bool) -> Outcome {
        let resource = self.resources.get(handle)?;
        let next = if has_access {
            Status::Unmapped
        } else {
            Status::Stuck
        };
        let Status::Mapped(mapping) = std::mem::replace(&mut resource.status, next) else {
            return Err(NOT_MAPPED);
        };
        let mut ordered = self.timeline.before(lane).clone();
        ordered.join(&self.timeline.finished);
        for (level, address) in (0..).zip(mapping.addresses) {
            let block = self.blocks.remove(address)?;
            if block.is_in_use(&ordered) {
                violation("work on another stream still uses the mapping");
            }
            if !block.read_only {
                // SAFETY: `block` keeps these bytes alive.
                let bytes =
                    unsafe { from_raw_parts_mut(with_exposed_provenance_mut(address), block.size) };
                resource.transfer(level, bytes, Direction::ToObject);
            }
        }
        mapping
            .arrays
            .map_or(Ok(()), |arrays| self.take_back_arrays(arrays))
    }
}

fn require_gl() -> Outcome<usize> {
    gl_context::current().ok_or(INVALID_GRAPHICS_CONTEXT)
}

exports! { state;
    Init fn cuGLGetDevices_v2(count: Out<u32>, devices: Out<i32>, capacity: u32, list: u32) {
        require((1..=3).contains(&list), INVALID_VALUE)?;
        require_gl()?;
        count.set(1)?;
        if capacity > 0 { devices.set(0) } else { Ok(()) }
    }
    Context fn cuGraphicsGLRegisterBuffer(resource: Out<usize>, name: u32, flags: u32) {
        let gl_context = gl_context::current().filter(|_| name != 0).ok_or(INVALID_VALUE)?;
        let size = BoundBuffer::new(name).ok_or(INVALID_HANDLE)?.size;
        require(size > 0, OUT_OF_MEMORY)?;
        let origin = Origin::Gl { context: gl_context, name };
        resource.set(state.resources.add(Resource::new(origin, Contents::Buffer(size), flags)))
    }
    Release fn cuGraphicsUnregisterResource(resource: usize) {
        state.resources.get(resource)?.require_unmapped()?;
        state.require_access(&[resource])?;
        state.resources.remove(resource).map(drop)
    }
    Context fn cuGraphicsResourceSetMapFlags_v2(resource: usize, flags: u32) {
        let resource = state.resources.get(resource)?;
        resource.require_unmapped()?;
        require(flags <= WRITE_DISCARD, INVALID_VALUE).map(|()| resource.flags = flags)
    }
    Context fn cuGraphicsMapResources(count: u32, resources: *const usize, stream: usize) {
        require(count > 0, INVALID_VALUE)?;
        // SAFETY: the caller passes `count` handles.
        let handles = unsafe { from_raw_parts(resources, count as usize) };
        state.uncaptured_lane(stream)?;
        state.require_access(handles)?;
        for (index, handle) in handles.iter().enumerate() {
            state.resources.get(*handle)?.require_unmapped()?;
            require(!handles[..index].contains(handle), ALREADY_MAPPED)?;
        }
        state.queue(stream)?;
        handles.iter().try_for_each(|handle| state.map(*handle))
    }
    Release fn cuGraphicsUnmapResources(count: u32, resources: *const usize, stream: usize) {
        require(count > 0, INVALID_VALUE)?;
        // SAFETY: the caller passes `count` handles.
        let handles = unsafe { from_raw_parts(resources, count as usize) };
        state.current_context()?;
        let lane = state.uncaptured_lane(stream)?;
        handles.iter().try_for_each(|handle| state.resources.get(*handle)?.mapping().map(drop))?;
        let access = state.require_access(handles);
        handles.iter().try_for_each(|handle| state.unmap(*handle, lane, access.is_ok()))?;
        state.queue(stream)?;
        access
    }
    Context fn cuGraphicsResourceGetMappedPointer_v2(
        address: Out<u64>, bytes: Out<usize>, resource: usize
    ) {
        let resource = state.resources.get(resource)?;
        let Contents::Buffer(size) = resource.object else { return Err(NOT_MAPPED_AS_POINTER) };
        address.set(resource.mapping()?.addresses[0] as u64).and(bytes.set(size))
    }
}
