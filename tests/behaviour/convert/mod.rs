//! Conversions between tensors, video frames and images, against models in `f64`.

#[macro_use]
mod canvas;
mod number;
mod strided;
mod yuv_model;

mod mapped;
mod order;
mod refusals;
mod tensors;
mod values;
mod video;
