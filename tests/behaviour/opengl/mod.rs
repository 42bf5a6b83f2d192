//! OpenGL's buffers, images and framebuffers, registered and staged.

mod buffer_limits;
mod buffer_storage;
mod buffers;
mod callbacks;
mod capture;
mod contexts;
#[cfg(unix)]
mod egl_images;
mod framebuffers;
mod host_access;
mod image_errors;
mod image_kernels;
mod image_trips;
mod images;
mod new_storage;
mod staged_images;
mod staging;
mod uploads;
