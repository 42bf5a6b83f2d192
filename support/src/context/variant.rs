//! EGL contexts with the profiles, flags and surfaces that applications ask for.

use std::num::NonZeroU32;

use glutin::config::{self, Config, ConfigSurfaceTypes, ConfigTemplateBuilder};
use glutin::context::{ContextAttributesBuilder, GlProfile, Robustness};
use glutin::display::GetGlDisplay;
use glutin::prelude::*;
use glutin::surface::{PbufferSurface, SurfaceAttributesBuilder};

use super::{Api, Drawable, HiddenContext, egl, load_gl};
use crate::Fallible;

/// How a context differs from that of [`HiddenContext::new`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variant {
    /// The compatibility profile of desktop GL.
    Compatibility,
    Debug,
    /// A `KHR_no_error` context, in which a wrong call has undefined behaviour.
    NoError,
    /// A single-buffered default framebuffer of [`Variant::SURFACE_SIZE`], with RGBA8, depth and
    /// stencil. 0 samples make a plain one.
    Surface {
        samples: u8,
    },
}

impl Variant {
    pub const SURFACE_SIZE: [u32; 2] = [13, 7];
}

impl HiddenContext {
    /// Like [`new`](Self::new), for a variant.
    pub fn variant(api: Api, variant: Variant) -> Fallible<Self> {
        egl::on_best_device(api, |config| {
            let (config, drawable) = match variant {
                Variant::Surface { samples } => pbuffer(&config, api, samples)?,
                _ => (config, Drawable::Surfaceless),
            };
            let context = api.versions().into_iter().find_map(|version| {
                let mut attributes = ContextAttributesBuilder::new().with_context_api(version);
                if api != Api::Gles3 {
                    attributes = attributes.with_profile(GlProfile::Core);
                }
                attributes = match variant {
                    Variant::Compatibility => attributes.with_profile(GlProfile::Compatibility),
                    Variant::Debug => attributes.with_debug(true),
                    Variant::NoError => attributes.with_robustness(Robustness::NoError),
                    Variant::Surface { .. } => attributes,
                };
                let attributes = attributes.build(None);
                // SAFETY: the attributes name no window.
                unsafe { config.display().create_context(&config, &attributes) }.ok()
            });
            let context = context.ok_or_else(|| format!("no {api:?} context is {variant:?}"))?;
            let this = Self {
                context: context.treat_as_possibly_current(),
                drawable,
                config,
                api,
            };
            this.try_make_current()?;
            load_gl(&this.config.display());
            Ok(this)
        })
    }
}

/// Makes a pbuffer on the display of `neighbour`, and returns it with its own config.
fn pbuffer(neighbour: &Config, api: Api, samples: u8) -> Fallible<(Config, Drawable)> {
    let display = neighbour.display();
    let template = ConfigTemplateBuilder::new()
        .with_surface_type(ConfigSurfaceTypes::PBUFFER)
        .with_api(match api {
            Api::Gl | Api::Gl33 => config::Api::OPENGL,
            Api::Gles3 => config::Api::GLES3,
        });
    // SAFETY: the template names no native window.
    let config = unsafe { display.find_configs(template.build())? }
        .find(|config| config.num_samples() == samples && config.alpha_size() == 8)
        .ok_or_else(|| format!("EGL has no pbuffer with {samples} samples"))?;
    let [width, height] = Variant::SURFACE_SIZE.map(|n| NonZeroU32::new(n).expect("it is not 0"));
    let attributes = SurfaceAttributesBuilder::<PbufferSurface>::new().build(width, height);
    // SAFETY: a pbuffer refers to no native object.
    let surface = unsafe { display.create_pbuffer_surface(&config, &attributes)? };
    Ok((config, Drawable::Pbuffer(surface)))
}
