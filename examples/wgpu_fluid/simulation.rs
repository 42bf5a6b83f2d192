//! The CUDA side: the fluid's state, and the kernels that step it.

use cuda_interop::{
    Context, DeviceBuffer, FrameProducer, Function, LaunchConfig, Result, Stream, kind,
};

/// The size of the dye's grid, and so of the ring's images.
pub const DYE_SIZE: [usize; 2] = [1280, 720];
const FLOW_SIZE: [usize; 2] = [320, 180];
const PRESSURE_STEPS: usize = 40;
/// The seconds that a frame lasts.
const STEP: f32 = 1.0 / 60.0;

/// A field, and room for its next state.
type Pair<T> = [DeviceBuffer<T>; 2];

/// The fluid's fields in CUDA memory, the kernels that step them, and the ring's end that takes
/// each picture.
pub struct Simulation {
    producer: FrameProducer<kind::Image<[u8; 4]>>,
    stream: Stream,
    advect: Function,
    swirl: Function,
    relax: Function,
    project: Function,
    carry_dye: Function,
    velocity: Pair<[f32; 2]>,
    pressure: Pair<f32>,
    dye: Pair<[f32; 3]>,
    steps: u32,
}

impl Simulation {
    /// Starts a fluid at rest. The images of `producer` must be of `DYE_SIZE`.
    pub fn new(cuda: &Context, producer: FrameProducer<kind::Image<[u8; 4]>>) -> Result<Self> {
        let stream = cuda.new_stream()?;
        let module = cuda.load_ptx(include_str!("fluid.ptx"))?;
        Ok(Self {
            producer,
            advect: module.function("advect")?,
            swirl: module.function("swirl")?,
            relax: module.function("relax")?,
            project: module.function("project")?,
            carry_dye: module.function("carry_dye")?,
            velocity: zeroed_pair(&stream, FLOW_SIZE)?,
            pressure: zeroed_pair(&stream, FLOW_SIZE)?,
            dye: zeroed_pair(&stream, DYE_SIZE)?,
            stream,
            steps: 0,
        })
    }

    pub fn steps(&self) -> u32 {
        self.steps
    }

    /// Queues one step, and publishes its picture.
    pub fn step(&mut self) -> Result<()> {
        let stream = &self.stream;
        let time = self.steps as f32 * STEP;
        let flow_size = FLOW_SIZE.map(|side| side as i32);
        let dye_size = DYE_SIZE.map(|side| side as i32);
        let config = LaunchConfig::for_size(FLOW_SIZE);
        let [velocity, advected] = &mut self.velocity;
        let [pressure, relaxed] = &mut self.pressure;
        // SAFETY: the arguments are those that fluid.cu declares, and each buffer has `FLOW_SIZE`
        // cells.
        unsafe {
            self.advect.launch(
                stream,
                config,
                (&mut *advected, &*velocity, flow_size, time, STEP),
            )?;
            self.swirl.launch(
                stream,
                config,
                (&mut *velocity, &*advected, flow_size, STEP),
            )?;
            for _ in 0..PRESSURE_STEPS {
                self.relax.launch(
                    stream,
                    config,
                    (&mut *relaxed, &*pressure, &*velocity, flow_size),
                )?;
                std::mem::swap(pressure, relaxed);
            }
            self.project
                .launch(stream, config, (&mut *velocity, &*pressure, flow_size))?;
        }

        // The slot is mapped this late so that only the last kernel waits for wgpu to finish with
        // it.
        let [dye, carried] = &mut self.dye;
        self.producer.write(stream, |mut slot| {
            let args = (
                slot.surface()?,
                &mut *carried,
                &*dye,
                dye_size,
                &*velocity,
                flow_size,
                time,
                STEP,
            );
            // SAFETY: the arguments are those that fluid.cu declares, and the image and the buffers
            // have these sizes.
            unsafe {
                self.carry_dye
                    .launch(stream, LaunchConfig::for_size(DYE_SIZE), args)
            }
        })?;
        std::mem::swap(dye, carried);
        self.steps = self.steps.saturating_add(1);
        Ok(())
    }
}

fn zeroed_pair<T: bytemuck::Pod>(stream: &Stream, [width, height]: [usize; 2]) -> Result<Pair<T>> {
    Ok([
        DeviceBuffer::zeroed(stream, width * height)?,
        DeviceBuffer::zeroed(stream, width * height)?,
    ])
}
