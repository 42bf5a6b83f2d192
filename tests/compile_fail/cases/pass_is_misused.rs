//! A pass borrows its resources until it ends, and lends nothing twice.

use cuda_interop::in_queue::{Launcher, PassFunction};
use cuda_interop::{GraphicsResource, LaunchConfig, Result, Sampler, Stream, kind};

type Words = GraphicsResource<kind::Buffer<u32>>;
type Image = GraphicsResource<kind::Image<u32>>;

fn mapped_meanwhile(launcher: &mut Launcher<()>, words: &mut Words, stream: &Stream) -> Result<()> {
    let mut pass = launcher.begin();
    pass.add(words)?;
    let _mapped = words.map(stream)?; //~ E0499 `*words`
    pass.submit()
}

fn dropped_meanwhile(launcher: &mut Launcher<()>, mut words: Words) -> Result<()> {
    let mut pass = launcher.begin();
    pass.add(&mut words)?;
    drop(words); //~ E0505 `words`
    pass.submit()
}

fn added_twice(launcher: &mut Launcher<()>, words: &mut Words) -> Result<()> {
    let mut pass = launcher.begin();
    pass.add(words)?;
    pass.add(words)?; //~ E0499 `*words`
    pass.submit()
}

fn member_outlives_its_resource(launcher: &mut Launcher<()>, mut words: Words) -> Result<usize> {
    let member = launcher.begin().add(&mut words)?;
    drop(words); //~ E0505 `words`
    Ok(member.len())
}

fn written_and_sampled_at_once(
    launcher: &mut Launcher<()>,
    image: &mut Image,
    kernel: &PassFunction,
) -> Result<()> {
    let mut pass = launcher.begin();
    let mut image = pass.add(image)?;
    let arguments = (image.surface()?, image.texture(&Sampler::new())?); //~ E0502 `image`
    unsafe { pass.launch(kernel, LaunchConfig::for_len(1), arguments) }
}

fn main() {}
