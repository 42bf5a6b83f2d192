//! OpenGL's buffers, images and framebuffers, registered and staged.

#[cfg(unix)]
mod attachments;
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
#[cfg(all(target_os = "linux", feature = "vulkan"))]
mod imported_storage;
mod new_storage;
#[cfg(unix)]
mod quiet_calls;
#[cfg(unix)]
mod rare_formats;
#[cfg(unix)]
mod special_textures;
mod staged_images;
mod staging;
mod texture_views;
mod uploads;
