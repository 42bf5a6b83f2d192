//! A guard knows its own resource and stream, wherever it is moved to.

use crate::harness::prelude::*;

tests! {
    [Gl]
        swapped_guards_unmap_their_own;
}

fn swapped_guards_unmap_their_own() -> Fallible {
    let gl = GlFixture::new()?;
    let other = stream()?;
    let (long, mut a) = gl.buffer(&[0; 8], Access::ReadWrite)?;
    let (short, mut b) = gl.buffer(&[1], Access::ReadOnly)?;
    let mut first = a.map(&gl.stream)?;
    let mut second = b.map(&other)?;
    std::mem::swap(&mut first, &mut second);
    assert_fails!(first.view_mut(), Error::ReadOnly);
    first.unmap()?;
    second.view_mut()?.fill(&other, 7)?;
    second.unmap()?;
    assert_eq!(
        (read_buffer::<u32>(long), read_buffer::<u32>(short)),
        (vec![7; 8], vec![1])
    );
    Ok(())
}
