//! Macros that declare C items, and record them for the comparison with NVIDIA's headers.

/// The literal before the semicolon if there is one, or else the default after it.
macro_rules! given_or {
    ($given:literal; $default:expr) => {
        $given
    };
    (; $default:expr) => {
        $default
    };
}
/// Declares constants, and lists them in `DECLARED_CONSTANTS`.
macro_rules! c_constants {
    ($($(#[$attribute:meta])* $name:ident: $type:ty = $value:expr;)*) => {
        $($(#[$attribute])* pub(crate) const $name: $type = $value;)*

        #[cfg(test)]
        pub(super) const DECLARED_CONSTANTS: &[(&str, i64)] =
            &[$((stringify!($name), $name as i64)),*];
    };
}

/// Gives structs and unions the layout of C and a [`Blank`](super::Blank) value, and lists them in
/// `DECLARED_STRUCTS`.
///
/// They are written as in plain Rust. Only `as "…"` after a name is new: it gives the C spelling of
/// a type that has no name of its own there.
macro_rules! c_structs {
    ($(
        $(#[$attribute:meta])*
        pub $keyword:ident $name:ident $(as $c_type:literal)? {
            $(pub $field:ident: $type:ty,)*
        }
    )*) => {
        $(
            $(#[$attribute])*
            #[repr(C)]
            #[allow(missing_docs, reason = "the fields are those of the C type")]
            #[derive(Clone, Copy)]
            pub $keyword $name { $(pub $field: $type,)* }

            impl super::Blank for $name {
                fn blank() -> Self {
                    // SAFETY: the fields are integers, floats and raw pointers, for which zero is
                    // valid.
                    unsafe { std::mem::zeroed() }
                }
            }
        )*

        #[cfg(test)]
        pub(super) const DECLARED_STRUCTS: &[super::header_check::Struct] = &[$(
            super::header_check::Struct {
                c_type: given_or!($($c_type)?; stringify!($name)),
                size: size_of::<$name>(),
                align: align_of::<$name>(),
                fields: &[$(
                    super::header_check::Field {
                        name: stringify!($field),
                        offset: std::mem::offset_of!($name, $field),
                        size: size_of::<$type>(),
                    }
                ),*],
            }
        ),*];
    };
}

/// Declares driver functions, each wrapped to return a `Result`, and lists them in
/// `DECLARED_FUNCTIONS`.
///
/// All of their symbols are looked up at the first call of any. One that the driver lacks is an
/// error only for the calls that need it. `since` is the CUDA version that added a function, where
/// that is later than 11.4.
macro_rules! c_functions {
    ($(fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(since $since:literal)?;)*) => {
        struct Table {
            $($name: Option<unsafe extern "system" fn($($type),*) -> std::ffi::c_uint>,)*
        }

        fn table() -> $crate::error::Result<&'static Table> {
            static TABLE: once_cell::sync::OnceCell<Table> = once_cell::sync::OnceCell::new();
            let driver = $crate::sys::library::driver()?;
            // SAFETY: each signature is the header's, and the driver is never unloaded.
            Ok(TABLE.get_or_init(|| unsafe {
                Table {
                    $($name: driver.symbol(stringify!($name)),)*
                }
            }))
        }

        $(
            /// # Safety
            /// The arguments meet the requirements of the C function of this name.
            #[allow(clippy::too_many_arguments)]
            pub(crate) unsafe fn $name($($argument: $type),*) -> $crate::error::Result<()> {
                let call = stringify!($name);
                let Some(function) = table()?.$name else {
                    return Err($crate::error::Error::MissingSymbol {
                        symbol: call,
                        since: given_or!($($since)?; "11.4"),
                    });
                };
                // SAFETY: the caller vouches for the arguments.
                $crate::sys::library::into_result(call, unsafe { function($($argument),*) })
            }
        )*

        #[cfg(test)]
        pub(super) const DECLARED_FUNCTIONS: &[(&str, &[&str])] =
            &[$((stringify!($name), &[$(stringify!($type)),*])),*];
    };
}
