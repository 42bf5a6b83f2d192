//! Registered GL objects. A mapping is a copy, taken at map and put back at unmap.

use crate::abi::*;
use crate::gl_buffer::Bound;
use crate::gl_context;
use crate::memory::Kind;
use crate::state::{State, violation};
use crate::timeline::Lane;
use std::ptr::with_exposed_provenance_mut;
use std::slice::{from_raw_parts, from_raw_parts_mut};

const READ_ONLY: u32 = 1;
const WRITE_DISCARD: u32 = 2;

pub struct Resource {
    gl_context: usize,
    name: u32,
    /// As at registration: the driver never looks again.
    size: usize,
    flags: u32,
    status: Status,
}

#[derive(Clone, Copy, PartialEq)]
enum Status {
    Unmapped,
    MappedAt(usize),
    /// After an unmap with no GL context: neither mapped nor unmapped, for good.
    Stuck,
}

impl Resource {
    /// `None` for a deleted object or under another GL context, which the driver accepts in silence.
    fn bind(&self) -> Option<Bound> {
        (gl_context::current()? == self.gl_context).then(|| Bound::new(self.name))?
    }

    fn address(&self) -> Outcome<usize> {
        if let Status::MappedAt(address) = self.status { Ok(address) } else { Err(NOT_MAPPED) }
    }
}

impl State {
    fn map(&mut self, handle: usize) -> Outcome {
        let resource = self.resources.get(handle)?;
        let (buffer, flags) = (resource.bind(), resource.flags);
        let size = buffer.as_ref().map_or(resource.size, |buffer| buffer.size);
        let address = self.allocate(Kind::Mapped, size)?;
        self.blocks.get(address)?.read_only = flags == READ_ONLY;
        if let Some(buffer) = buffer.filter(|_| flags != WRITE_DISCARD) {
            // SAFETY: the block was just allocated with this size.
            buffer.read(unsafe { from_raw_parts_mut(with_exposed_provenance_mut(address), size) });
        }
        self.resources.get(handle).map(|resource| resource.status = Status::MappedAt(address))
    }

    fn unmap(&mut self, handle: usize, lane: Lane) -> Outcome {
        let resource = self.resources.get(handle)?;
        let address = resource.address()?;
        let block = self.blocks.remove(address)?;
        let mut ordered = self.timeline.before(lane).clone();
        ordered.join(&self.timeline.finished);
        if block.is_in_use(&ordered) {
            violation("work on another stream still uses the mapping");
        }
        if let Some(buffer) = resource.bind().filter(|_| !block.read_only) {
            // SAFETY: `block` keeps these bytes alive.
            buffer.write(unsafe { from_raw_parts(with_exposed_provenance_mut(address), block.size) });
        }
        resource.status = if gl_context::current().is_some() { Status::Unmapped } else { Status::Stuck };
        Ok(())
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
        let size = Bound::new(name).ok_or(INVALID_HANDLE)?.size;
        require(size > 0, OUT_OF_MEMORY)?;
        resource.set(state.resources.add(Resource { gl_context, name, size, flags, status: Status::Unmapped }))
    }
    Release fn cuGraphicsUnregisterResource(resource: usize) {
        require(state.resources.get(resource)?.status == Status::Unmapped, ALREADY_MAPPED)?;
        require_gl()?;
        state.resources.remove(resource).map(drop)
    }
    Context fn cuGraphicsResourceSetMapFlags_v2(resource: usize, flags: u32) {
        let resource = state.resources.get(resource)?;
        require(resource.status == Status::Unmapped, ALREADY_MAPPED)?;
        require(flags <= WRITE_DISCARD, INVALID_VALUE).map(|()| resource.flags = flags)
    }
    Context fn cuGraphicsMapResources(count: u32, resources: *const usize, stream: usize) {
        require(count > 0, INVALID_VALUE)?;
        // SAFETY: the caller passes `count` handles.
        let handles = unsafe { from_raw_parts(resources, count as usize) };
        state.uncaptured_lane(stream)?;
        require_gl()?;
        for (index, handle) in handles.iter().enumerate() {
            let unmapped = state.resources.get(*handle)?.status == Status::Unmapped;
            require(unmapped && !handles[..index].contains(handle), ALREADY_MAPPED)?;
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
        handles.iter().try_for_each(|handle| state.resources.get(*handle)?.address().map(drop))?;
        handles.iter().try_for_each(|handle| state.unmap(*handle, lane))?;
        state.queue(stream)?;
        require_gl().map(drop)
    }
    Context fn cuGraphicsResourceGetMappedPointer_v2(address: Out<u64>, bytes: Out<usize>, resource: usize) {
        let resource = state.resources.get(resource)?;
        address.set(resource.address()? as u64).and(bytes.set(resource.size))
    }
}
