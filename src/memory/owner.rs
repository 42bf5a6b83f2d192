use crate::Context;
use crate::driver::Usage;

/// What every view of one piece of memory shares.
pub(crate) struct Owner {
    pub usage: Usage,
}

impl Owner {
    pub fn new(context: &Context) -> Self {
        Self { usage: Usage::new(context) }
    }

    pub fn context(&self) -> &Context {
        self.usage.context()
    }
}
