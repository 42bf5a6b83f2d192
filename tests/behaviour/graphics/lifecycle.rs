//! Seeded random sequences of everything that can happen to a resource, checked against a model of
//! its contents.

use crate::fixtures::gl_object::{GlObject, Mapped, Resource, connect};
use crate::harness::prelude::*;
use fastrand::Rng;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use support::gl_util::check_error;

tests! {
    [Gl]
        shared_objects_survive_random_use,
        staged_objects_survive_random_use;
}

const SEEDS: u64 = 3;
const STEPS: usize = 700;
const OBJECTS: usize = 4;
const ACCESSES: [Access; 3] = [Access::ReadWrite, Access::ReadOnly, Access::WriteDiscard];

fn shared_objects_survive_random_use() -> Fallible {
    (0..SEEDS).try_for_each(|seed| run(seed, Staging::Never))
}

fn staged_objects_survive_random_use() -> Fallible {
    (0..SEEDS).try_for_each(|seed| run(seed, Staging::Always))
}

#[derive(Clone, Copy, Debug)]
enum Step {
    Register(Access),
    SetAccess(Access),
    Map(Ending),
    /// Maps the registered objects whose bit is set.
    Batch(u8, Ending),
    Detach,
    Resize,
    GlWrite,
    GlRead,
    Unregister,
    Drop,
    DropOnAnotherThread,
}

/// How a guard goes.
#[derive(Clone, Copy, Debug)]
enum Ending {
    Unmap,
    Drop,
    Forget,
    Panic,
    DropWithoutContext,
}

impl Step {
    fn random(rng: &mut Rng) -> Self {
        use Ending::*;
        let access = ACCESSES[rng.usize(..3)];
        let ending = [Unmap, Drop, Forget, Panic, DropWithoutContext][rng.usize(..5)];
        match rng.u8(..20) {
            0..4 => Self::Register(access),
            4 => Self::SetAccess(access),
            5..9 => Self::Map(ending),
            9..12 => Self::Batch(rng.u8(..) | rng.u8(..), ending),
            12 => Self::Detach,
            13..15 => Self::Resize,
            15 => Self::GlWrite,
            16..18 => Self::GlRead,
            _ => [Self::Unregister, Self::Drop, Self::DropOnAnotherThread][rng.usize(..3)],
        }
    }
}

impl Ending {
    fn apply<G>(
        self,
        guard: G,
        context: &HiddenContext,
        unmap: fn(G) -> Result<()>,
        forget: fn(G),
    ) -> Result<()> {
        match self {
            Self::Unmap => unmap(guard)?,
            Self::Drop => drop(guard),
            Self::Forget => forget(guard),
            Self::Panic => {
                _ = catch_unwind(AssertUnwindSafe(move || {
                    let _guard = guard;
                    // Unlike `panic!`, this prints nothing.
                    resume_unwind(Box::new(()))
                }));
            }
            Self::DropWithoutContext => {
                context.release();
                drop(guard);
                context.make_current();
            }
        }
        Ok(())
    }

    /// Whether GL may use the object straight away.
    fn unmaps(self) -> bool {
        matches!(self, Self::Unmap | Self::Drop | Self::Panic)
    }
}

/// What an object must be.
struct Model {
    words: Vec<u32>,
    access: Access,
    /// Whether CUDA may still hold it, so that the crate needs a call before GL can use it.
    unmap_is_owed: bool,
}

impl Model {
    fn scramble(&mut self, len: usize, rng: &mut Rng) -> &[u32] {
        self.words = (0..len).map(|_| rng.u32(..)).collect();
        &self.words
    }

    /// Reads and writes as far as the access allows, each on either stream.
    fn exercise(
        &mut self,
        mapped: &mut dyn Mapped,
        streams: &[Stream; 2],
        ending: Ending,
        rng: &mut Rng,
    ) -> Fallible {
        self.unmap_is_owed = !ending.unmaps();
        if self.access != Access::WriteDiscard {
            same_bits(
                "what CUDA reads",
                &mapped.read(&streams[rng.usize(..2)])?,
                &self.words,
            )?;
        }
        if self.access == Access::WriteDiscard || (self.access == Access::ReadWrite && rng.bool()) {
            mapped.write(
                &streams[rng.usize(..2)],
                self.scramble(self.words.len(), rng),
            )?;
        }
        Ok(())
    }
}

struct Object {
    resource: Option<Resource>,
    gl: GlObject,
    model: Model,
}

impl Object {
    fn new(is_texture: bool) -> Self {
        let model = Model {
            words: ramp(6),
            access: Access::ReadWrite,
            unmap_is_owed: false,
        };
        Self {
            resource: None,
            gl: GlObject::new(is_texture, [3, 2], &model.words),
            model,
        }
    }

    fn hand_to_gl(&mut self, interop: &GlInterop) -> Result<()> {
        match (
            std::mem::take(&mut self.model.unmap_is_owed),
            &mut self.resource,
        ) {
            (false, _) => Ok(()),
            (true, Some(resource)) => resource.set_access(self.model.access),
            (true, None) => interop.devices(DeviceList::All).map(drop),
        }
    }
}

/// A GL context and its objects.
struct Scene {
    objects: [Object; OBJECTS],
    streams: [Stream; 2],
    interop: GlInterop,
    context: HiddenContext,
}

impl Scene {
    fn new(staging: Staging) -> Fallible<Self> {
        let context = HiddenContext::new(Api::Gl)?;
        let interop = connect(&context, staging)?;
        let streams = [interop.cuda().new_stream()?, interop.cuda().new_stream()?];
        Ok(Self {
            objects: std::array::from_fn(|index| Object::new(index % 2 == 1)),
            streams,
            interop,
            context,
        })
    }

    fn step(&mut self, step: Step, index: usize, rng: &mut Rng) -> Fallible {
        let object = &mut self.objects[index];
        if matches!(step, Step::Resize | Step::GlWrite | Step::GlRead) {
            object.hand_to_gl(&self.interop)?;
        }
        let Object {
            resource,
            gl,
            model,
        } = object;
        match (step, resource.as_mut()) {
            (Step::Register(access), None) => {
                *resource = Some(gl.register(&self.interop, access)?);
                (model.access, model.unmap_is_owed) = (access, false);
            }
            (Step::Register(access), Some(_)) => {
                assert_fails!(
                    gl.register(&self.interop, access),
                    Error::AlreadyRegistered { .. }
                );
            }
            (Step::SetAccess(access), Some(resource)) => {
                resource.set_access(access)?;
                (model.access, model.unmap_is_owed) = (access, false);
            }
            (Step::Map(ending), Some(resource)) => {
                let mut guard = resource.map(&self.streams[rng.usize(..2)])?;
                model.exercise(&mut *guard, &self.streams, ending, rng)?;
                ending.apply(
                    guard,
                    &self.context,
                    |guard| guard.unmap(),
                    |guard| guard.forget(),
                )?;
            }
            (Step::Batch(chosen, ending), _) => self.batch(chosen, ending, rng)?,
            (Step::Detach, Some(resource)) => {
                resource.detach()?;
                model.unmap_is_owed = false;
            }
            (Step::Resize, resource) => {
                if let Some(Resource::Texture(texture)) = resource {
                    texture.detach()?;
                }
                // Few sizes, so that some come twice running.
                let size = [[1, 3, 70][rng.usize(..3)], [2, 33][rng.usize(..2)]];
                gl.reallocate(size, model.scramble(size[0] * size[1], rng));
            }
            (Step::GlWrite, _) => gl.write(model.scramble(model.words.len(), rng)),
            (Step::GlRead, _) => same_bits("what GL reads", &gl.read(), &model.words)?,
            (Step::Unregister | Step::Drop, Some(_)) => {
                if let (Step::Unregister, Some(resource)) = (step, resource.take()) {
                    resource.unregister()?;
                }
                model.unmap_is_owed = false;
            }
            (Step::DropOnAnotherThread, Some(_)) => {
                on_another_thread(|| *resource = None);
                model.unmap_is_owed = true;
            }
            (_, None) => {}
        }
        check_error()
    }

    fn batch(&mut self, chosen: u8, ending: Ending, rng: &mut Rng) -> Fallible {
        let mut buffers = Vec::new();
        let mut buffer_models = Vec::new();
        let mut textures = Vec::new();
        let mut texture_models = Vec::new();
        for (_, object) in self
            .objects
            .iter_mut()
            .enumerate()
            .filter(|(index, _)| chosen >> index & 1 == 1)
        {
            match &mut object.resource {
                Some(Resource::Buffer(buffer)) => {
                    (buffers.push(buffer), buffer_models.push(&mut object.model))
                }
                Some(Resource::Texture(texture)) => (
                    textures.push(texture),
                    texture_models.push(&mut object.model),
                ),
                None => continue,
            };
        }
        let mut batch = map_all(&self.streams[rng.usize(..2)], (&mut buffers, &mut textures))?;
        let (mapped_buffers, mapped_textures) = batch.members();
        for (mut mapped, model) in mapped_buffers.zip(buffer_models) {
            model.exercise(&mut mapped, &self.streams, ending, rng)?;
        }
        for (mut mapped, model) in mapped_textures.zip(texture_models) {
            model.exercise(&mut mapped, &self.streams, ending, rng)?;
        }
        Ok(ending.apply(batch, &self.context, MappedBatch::unmap, std::mem::forget)?)
    }

    /// The step while another context is current, or none: it is refused, or put off.
    fn step_from_outside(&mut self, step: Step, index: usize, any_is_current: bool) -> Fallible {
        let Object {
            resource,
            gl,
            model,
        } = &mut self.objects[index];
        let outcome = match (step, resource.as_mut()) {
            (Step::Register(access), _) => gl.register(&self.interop, access).map(drop),
            (Step::SetAccess(access), Some(resource)) => resource.set_access(access),
            (Step::Map(_), Some(resource)) => resource.map(&self.streams[0]).map(drop),
            (Step::Detach, Some(resource)) => resource.detach(),
            (Step::Unregister, Some(_)) => {
                model.unmap_is_owed = true;
                resource.take().map_or(Ok(()), Resource::unregister)
            }
            (Step::Drop, Some(_)) => {
                (*resource, model.unmap_is_owed) = (None, true);
                return Ok(());
            }
            _ => return Ok(()),
        };
        match (outcome, any_is_current) {
            (Err(Error::WrongGlContext), true) | (Err(Error::NoGlContext), false) => Ok(()),
            (outcome, _) => Err(format!("without its context it gave {outcome:?}").into()),
        }
    }
}

fn run(seed: u64, staging: Staging) -> Fallible {
    let mut rng = Rng::with_seed(seed);
    let mut scenes = [Scene::new(staging)?, Scene::new(staging)?];
    let mut current = Some(1);
    for number in 0..STEPS {
        if rng.u8(..if current.is_some() { 12 } else { 3 }) == 0 {
            let next = rng.choice([Some(0), Some(1), None]).flatten();
            match (next, current) {
                (Some(next), _) => scenes[next].context.make_current(),
                (None, Some(current)) => scenes[current].context.release(),
                (None, None) => {}
            }
            current = next;
        }
        let scene = current
            .filter(|_| rng.u8(..5) > 0)
            .unwrap_or_else(|| rng.usize(..2));
        let step = Step::random(&mut rng);
        let index = rng.usize(..OBJECTS);
        let outcome = if current == Some(scene) {
            scenes[scene].step(step, index, &mut rng)
        } else {
            scenes[scene].step_from_outside(step, index, current.is_some())
        };
        outcome.map_err(|error| {
            format!("seed {seed}, step {number}, {step:?} on object {scene}.{index}: {error}")
        })?;
    }
    for mut scene in scenes {
        scene.context.make_current();
        for index in 0..OBJECTS {
            scene
                .step(Step::GlRead, index, &mut rng)
                .map_err(|error| format!("seed {seed}, at the end: {error}"))?;
        }
    }
    Ok(())
}
