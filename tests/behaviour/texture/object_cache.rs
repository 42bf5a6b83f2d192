//! An array keeps the texture objects that it has lent, up to a limit.

use crate::harness::prelude::*;

tests! {
    []
        texture_objects_are_capped;
}

fn texture_objects_are_capped() -> Fallible {
    let mut array = CudaArray2D::<f32>::zeroed(&stream()?, [2, 2])?;
    let sampler = |index: u16| Sampler::new().with_border([index.into(); 4]);
    let first = array.texture(&sampler(0))?.as_raw();
    (1..4096).try_for_each(|index| array.texture(&sampler(index)).map(drop))?;
    let message = assert_fails!(array.texture(&sampler(4096)), Error::InvalidArgument { .. });
    assert!(
        message.contains("4096 different texture objects"),
        "{message}"
    );
    // None that may still be lent has made room.
    assert_eq!(array.texture(&sampler(0))?.as_raw(), first);
    assert!(stand_in().is_none_or(|driver| driver.live("texture") == 4096));

    array.view_mut().texture(&sampler(4096))?;
    array.context().synchronize()?;
    assert!(stand_in().is_none_or(|driver| driver.live("texture") == 1));
    Ok(())
}
