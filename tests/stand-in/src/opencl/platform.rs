//! Platforms, their devices, and contexts. Platform `n`, from 1, has the devices `2n` and `2n + 1`;
//! GL runs on the second.

use super::abi::*;
use super::constants::*;
use super::state::{Kind, State};
use crate::abi::Text;

const CONTEXT_PLATFORM: usize = 0x1084;
const GL_CONTEXT: usize = 0x2008;
const DISPLAYS: [(usize, &str); 3] = [(0x2009, "EGL"), (0x200A, "GLX"), (0x200B, "WGL")];

/// A platform, as a test has described it.
#[derive(Clone)]
pub struct Platform {
    name: String,
    version: String,
    extensions: String,
    /// What it does when asked to share with GL: `shares`; `ignores`, which accepts a sharing
    /// context and then no GL object; or the code of its refusal.
    behaviour: String,
}

impl Platform {
    pub fn parse(line: &str) -> Self {
        let mut fields = line.split('|').map(String::from);
        let [name, version, extensions, behaviour] =
            std::array::from_fn(|_| fields.next().unwrap());
        Self {
            name,
            version,
            extensions,
            behaviour,
        }
    }

    pub fn shares(&self) -> bool {
        self.behaviour == "shares"
    }

    pub fn has_gl_event(&self) -> bool {
        self.extensions.contains("cl_khr_gl_event")
    }
}

impl State {
    /// The device of any object's context.
    pub fn device_of(&mut self, object: usize) -> Outcome<usize> {
        let context = self.get(object)?.context;
        let Kind::Context(device) = self.get(context)?.kind else {
            return Err(INVALID_CONTEXT);
        };
        Ok(device)
    }

    pub fn platform_of(&mut self, object: usize) -> Outcome<Platform> {
        self.device_of(object)
            .map(|device| self.platforms[device / 2 - 1].clone())
    }

    /// Records a violation if the platform is of version 1.1, which lacks the current call.
    pub fn needs_1_2(&mut self, object: usize) -> Outcome {
        if self.platform_of(object)?.version == "1.1" {
            Err(self.violation("OpenCL 1.1 lacks it"))
        } else {
            Ok(())
        }
    }

    /// Checks a request to share with GL, and returns its platform. It adds the window system to
    /// the record of the call.
    fn check_sharing(&mut self, properties: &List) -> Outcome<usize> {
        let platform = properties.property(CONTEXT_PLATFORM).ok_or(INVALID_VALUE)?;
        let display = DISPLAYS.iter().find(|(key, _)| {
            properties
                .property(*key)
                .is_some_and(|display| display != 0)
        });
        let is_current = properties.property(GL_CONTEXT) == crate::gl_context::current();
        let (_, system) = display
            .filter(|_| is_current)
            .ok_or(INVALID_GL_SHAREGROUP_REFERENCE)?;
        *self.calls.last_mut().unwrap() += &format!(" {system}");
        self.platforms[platform - 1]
            .behaviour
            .parse()
            .map_or(Ok(platform), Err)
    }
}

fn list(items: &[usize], capacity: u32, list: Output<usize>, count: Output<u32>) -> Outcome {
    list.write(&items[..items.len().min(capacity as usize)]);
    count.write(&[items.len() as u32]);
    Ok(())
}

cl_exports! { state;
    fn clGetPlatformIDs(capacity: u32, platforms: Output<usize>, count: Output<u32>) {
        list(&Vec::from_iter(1..=state.platforms.len()), capacity, platforms, count)
    }

    fn clGetDeviceIDs(
        platform: usize, _kind: u64, capacity: u32, devices: Output<usize>, count: Output<u32>
    ) {
        list(&[2 * platform, 2 * platform + 1], capacity, devices, count)
    }

    fn clGetPlatformInfo(
        platform: usize, name: u32, capacity: usize, value: Output<u8>, size: Output<usize>
    ) {
        let platform = &state.platforms[platform - 1];
        let bytes = match name {
            CL_PLATFORM_VERSION => text(&format!("OpenCL {} stand-in", platform.version)),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => text(&platform.name),
            CL_PLATFORM_EXTENSIONS => text("cl_khr_icd"),
            _ => return Err(INVALID_VALUE),
        };
        answer(&bytes, capacity, value, size)
    }

    fn clGetDeviceInfo(
        device: usize, name: u32, capacity: usize, value: Output<u8>, size: Output<usize>
    ) {
        let platform = &state.platforms[device / 2 - 1];
        let bytes = match name {
            CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => integer(3),
            CL_DEVICE_NAME => text(&format!("{} {}", platform.name, device % 2)),
            CL_DEVICE_EXTENSIONS => text(&platform.extensions),
            CL_DEVICE_PLATFORM => word(device / 2),
            _ => return Err(INVALID_VALUE),
        };
        answer(&bytes, capacity, value, size)
    }

    fn clGetGLContextInfoKHR(
        properties: List, name: u32, capacity: usize, value: Output<u8>, size: Output<usize>
    ) {
        let first = 2 * state.check_sharing(&properties)?;
        let bytes = match name {
            CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR => word(first + 1),
            CL_DEVICES_FOR_GL_CONTEXT_KHR => [word(first), word(first + 1)].concat(),
            _ => return Err(INVALID_VALUE),
        };
        answer(&bytes, capacity, value, size)
    }

    fn clCreateContext(
        properties: List, count: u32, devices: List, _notify: usize, _data: usize
    ) -> handle {
        state.check_sharing(&properties)?;
        Ok(state.add(Kind::Context(devices.read(count)?[0]), None))
    }
}

#[unsafe(no_mangle)]
extern "system" fn clGetExtensionFunctionAddressForPlatform(
    platform: usize,
    name: Text,
) -> *const () {
    let mut state = super::state::lock();
    if state.platforms[platform - 1].version == "1.1" {
        state
            .violations
            .push("OpenCL 1.1 lacks clGetExtensionFunctionAddressForPlatform".into());
    }
    match &*name.read() {
        "clGetGLContextInfoKHR" => clGetGLContextInfoKHR as *const (),
        "clCreateEventFromGLsyncKHR" => super::commands::event_from_gl_sync(),
        _ => std::ptr::null(),
    }
}
