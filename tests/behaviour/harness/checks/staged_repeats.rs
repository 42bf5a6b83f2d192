//! The staged repeat of a test really goes through the staged transport.

use crate::harness::prelude::*;

tests! {
    [Gl]
        a_repeat_is_staged,
        a_repeat_that_stages_nothing_fails;
}

fn a_repeat_is_staged() -> Fallible {
    staging_by_default(|| {
        assert_eq!(GlFixture::new()?.interop.transport(), Transport::Staged);
        Ok(())
    })?;
    assert_eq!(GlFixture::new()?.interop.transport(), Transport::Registered);
    Ok(())
}

fn a_repeat_that_stages_nothing_fails() -> Fallible {
    let chooses_for_itself = || {
        GlFixture::with_staging(HiddenContext::new(Api::Gl)?, Staging::Never)?;
        Ok(())
    };
    let failure = staging_by_default(chooses_for_itself).expect_err("it went unnoticed");
    assert_mentions(&failure.to_string(), &["NotStaged"]);
    Ok(())
}
