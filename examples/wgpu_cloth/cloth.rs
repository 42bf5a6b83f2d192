//! The cloth: each frame is one pass, in which CUDA's kernels and wgpu's commands take turns.

use cuda_interop::in_queue::{Launcher, PassFunction, Route};
use cuda_interop::kernel::Float4;
use cuda_interop::{Access, BufferSpec, GraphicsResource, LaunchConfig, kind};
use support::Fallible;
use support::wgpu::Wgpu;

use crate::scene::Scene;

/// The number of knots along each edge. cloth.cu and scene.wgsl have the same.
pub const SIDE: usize = 97;
const STEPS_PER_FRAME: u32 = 8;
const STEP_SECONDS: f32 = 1.0 / 60.0 / STEPS_PER_FRAME as f32;

type Knots = GraphicsResource<kind::Buffer<Float4>>;

pub struct Cloth {
    launcher: Launcher<wgpu::CommandBuffer>,
    hang: PassFunction,
    advance: PassFunction,
    relax: PassFunction,
    now: Knots,
    /// The knots one step ago, which give their speed.
    before: Knots,
    /// The knots between two launches of `relax`, which cannot work in place.
    between: Knots,
    scene: Scene,
    frames: u32,
}

impl Cloth {
    /// Makes a cloth that is drawn in targets of `format`.
    pub fn new(gpu: &Wgpu, route: Route, format: wgpu::TextureFormat) -> Fallible<Self> {
        let launcher = gpu.interop.launcher(route)?;
        let module = launcher.load_ptx(include_str!("cloth.ptx"))?;
        let knots = || {
            gpu.interop
                .shared_buffer(BufferSpec::new(SIDE * SIDE), Access::ReadWrite)
        };
        let (now, buffer) = knots()?;
        Ok(Self {
            launcher,
            hang: module.function("hang")?,
            advance: module.function("advance")?,
            relax: module.function("relax")?,
            now,
            before: knots()?.0,
            between: knots()?.0,
            scene: Scene::new(gpu, &buffer, format),
            frames: 0,
        })
    }

    /// The route that it got, which need not be the one that it asked for.
    pub fn route(&self) -> Route {
        self.launcher.route()
    }

    pub fn frames(&self) -> u32 {
        self.frames
    }

    /// Simulates a sixtieth of a second, and draws the result in `target`.
    pub fn next_frame(&mut self, gpu: &Wgpu, target: &wgpu::Texture) -> Fallible {
        let config = LaunchConfig::for_size([SIDE, SIDE]);
        let time = self.frames as f32 / 60.0;
        self.scene.update(gpu, time, target);

        let mut pass = self.launcher.begin();
        let mut now = pass.add(&mut self.now)?;
        let mut before = pass.add(&mut self.before)?;
        let mut between = pass.add(&mut self.between)?;
        if self.frames == 0 {
            // SAFETY: `hang` takes two `float4*`, and writes a knot for each place on the cloth.
            unsafe { pass.launch(&self.hang, config, (now.view_mut()?, before.view_mut()?))? };
        }
        for _ in 0..STEPS_PER_FRAME {
            // SAFETY: these are the kernels' parameters, and each buffer has a knot for each place.
            unsafe {
                let arguments = (now.view_mut()?, before.view_mut()?, time, STEP_SECONDS);
                pass.launch(&self.advance, config, arguments)?;
                pass.launch(&self.relax, config, (between.view_mut()?, now.view()))?;
                pass.launch(&self.relax, config, (now.view_mut()?, between.view()))?;
            }
            pass.append(self.scene.collide(gpu));
        }
        pass.append(self.scene.paint(gpu, target));
        pass.submit()?;
        self.frames += 1;
        Ok(())
    }
}
