//! The kernels' half of a frame that runs in the renderer's queue, whichever API draws it.

use cuda_interop::LaunchConfig;
use cuda_interop::in_queue::{Launcher, Pass, PassFunction, Route};

use super::batch::Resources;
use super::{Fallible, PTX, Probe, UHD};

/// The resources of a case, and the kernels that fill them.
pub struct PassFiller<C> {
    resources: Resources,
    fill: PassFunction,
    fill_surface: PassFunction,
    launcher: Launcher<C>,
}

impl<C: 'static> PassFiller<C> {
    /// It refuses a launcher that has fallen back, whose times would be those of another way.
    pub fn new(launcher: Launcher<C>, resources: Resources) -> Fallible<Self> {
        if launcher.route() != Route::InQueue {
            return Err("the kernels do not run in the queue".into());
        }
        let module = launcher.load_ptx(PTX)?;
        Ok(Self {
            resources,
            fill: module.function("fill")?,
            fill_surface: module.function("fill_surface")?,
            launcher,
        })
    }

    /// Begins a pass that fills each resource with its stamp for this frame.
    pub fn begin(&mut self, frame: usize, probe: &Probe) -> Fallible<Pass<'_, C>> {
        let mut pass = self.launcher.begin();
        match &mut self.resources {
            Resources::Buffers(resources) => {
                for (index, resource) in resources.iter_mut().enumerate() {
                    let mut member = pass.add(resource)?;
                    let len = member.len();
                    let arguments = (member.view_mut()?, len as u32, probe.stamp(frame, index));
                    // SAFETY: these are `fill`'s parameters, and `len` is the view's length.
                    unsafe { pass.launch(&self.fill, LaunchConfig::for_len(len), arguments)? };
                }
            }
            Resources::Textures(resources) => {
                let [width, height] = UHD.map(|side| side as u32);
                let config = LaunchConfig::for_size(UHD);
                for (index, resource) in resources.iter_mut().enumerate() {
                    let mut member = pass.add(resource)?;
                    let arguments = (member.surface()?, width, height, probe.stamp(frame, index));
                    // SAFETY: these are `fill_surface`'s parameters, and the size is the texture's.
                    unsafe { pass.launch(&self.fill_surface, config, arguments)? };
                }
            }
        }
        Ok(pass)
    }
}
