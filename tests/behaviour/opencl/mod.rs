//! Sharing between OpenCL and OpenGL.

mod kernels;
mod platforms;
mod resources;
