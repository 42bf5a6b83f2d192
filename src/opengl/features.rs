//! What a context offers beyond its version: its profile, its flags and its extensions.

use super::context::CurrentGl;
use super::gl;
use super::version::GlVersion;

/// The optional parts of GL that a context has, as found when it was connected.
///
/// Trying a call is no way to find out. The error would reach the application's debug callback, and
/// in a `KHR_no_error` context the call's behaviour would be undefined.
#[derive(Clone, Copy, Debug)]
pub(crate) struct GlFeatures {
    /// Whether a wrong call raises an error, as it does in all but a `KHR_no_error` context.
    pub reports_errors: bool,
    /// Whether it has the switch `GL_DEBUG_OUTPUT`.
    pub has_debug_output: bool,
    /// Whether it has the compatibility profile, with its `glPixelTransferf` and texture borders.
    pub is_compatibility: bool,
    /// Whether it has the switch `GL_FRAMEBUFFER_SRGB`.
    pub has_srgb_switch: bool,
    /// The switch by which a vendor's `glReadPixels` gives the top row first, if there is one.
    pub row_reversal: Option<u32>,
    /// Whether it has `glBindTextures`, which binds a texture without naming its target.
    pub has_multi_bind: bool,
    /// Whether it has `glFramebufferTexture`, which attaches one in the same way.
    pub has_layered_attachments: bool,
    pub has_cube_map_arrays: bool,
    pub has_texture_views: bool,
    pub has_sparse_textures: bool,
    /// Whether a texture can be asked for its `GL_TEXTURE_IMMUTABLE_LEVELS`.
    pub tells_immutable_levels: bool,
    /// Whether some multisampled framebuffers resolve themselves when they are read.
    pub has_implicit_resolve: bool,
    /// Whether it has compute shaders, and storage buffers for them.
    pub has_compute_shaders: bool,
    pub has_memory_barriers: bool,
    /// Whether it has `glBufferStorage`.
    pub has_immutable_buffers: bool,
    /// Whether a buffer can be made resident, for writing too.
    pub has_buffer_residency: bool,
    pub has_subroutines: bool,
    pub has_direct_state_access: bool,
    /// Whether it has `glCopyImageSubData`.
    pub has_image_copies: bool,
    /// Whether a texture can be asked where in a memory object it lies.
    pub tells_memory_offsets: bool,
    /// Whether it is NVIDIA's driver, whose quirks some copies go around.
    pub is_nvidia: bool,
    pub reads_depth: bool,
    pub reads_stencil: bool,
    pub reads_depth_stencil: bool,
}

impl GlFeatures {
    pub fn query(gl: CurrentGl<'_>, version: GlVersion) -> Self {
        let has = |extension| gl.has_extension(extension);
        let is_desktop = !version.is_es;
        let is_gl = |major, minor| is_desktop && version.is_at_least(major, minor);
        let is_es_3_1 = version.is_es && version.is_at_least(3, 1);
        let is_es_3_2 = version.is_es && version.is_at_least(3, 2);
        let has_flag = |query, flag: u32| gl.integer(query) as u32 & flag != 0;

        // Before 3.2, ES has no context flags.
        let has_no_errors =
            (is_desktop || is_es_3_2) && has_flag(gl::CONTEXT_FLAGS, gl::CONTEXT_FLAG_NO_ERROR_BIT);
        let has_texture_views = is_gl(4, 3)
            || has("GL_ARB_texture_view")
            || has("GL_OES_texture_view")
            || has("GL_EXT_texture_view");
        let row_reversal = if has("GL_MESA_pack_invert") {
            Some(PACK_INVERT_MESA)
        } else {
            has("GL_ANGLE_pack_reverse_row_order").then_some(PACK_REVERSE_ROW_ORDER_ANGLE)
        };
        Self {
            reports_errors: !has_no_errors,
            has_debug_output: is_gl(4, 3) || is_es_3_2 || has("GL_KHR_debug"),
            is_compatibility: is_desktop
                && has_flag(
                    gl::CONTEXT_PROFILE_MASK,
                    gl::CONTEXT_COMPATIBILITY_PROFILE_BIT,
                )
                && gl.PixelTransferf.is_loaded(),
            has_srgb_switch: is_desktop || has("GL_EXT_sRGB_write_control"),
            row_reversal,
            has_multi_bind: (is_gl(4, 4) || has("GL_ARB_multi_bind"))
                && gl.BindTextures.is_loaded(),
            has_layered_attachments: (is_desktop || is_es_3_2) && gl.FramebufferTexture.is_loaded(),
            has_cube_map_arrays: is_gl(4, 0) || is_es_3_2 || has("GL_ARB_texture_cube_map_array"),
            has_texture_views,
            has_sparse_textures: has("GL_ARB_sparse_texture") || has("GL_EXT_sparse_texture"),
            tells_immutable_levels: version.is_es || has_texture_views,
            has_implicit_resolve: has("GL_EXT_multisampled_render_to_texture"),
            has_compute_shaders: is_gl(4, 3)
                || is_es_3_1
                || has("GL_ARB_compute_shader") && has("GL_ARB_shader_storage_buffer_object"),
            has_memory_barriers: (is_gl(4, 2)
                || is_es_3_1
                || has("GL_ARB_shader_image_load_store"))
                && gl.MemoryBarrier.is_loaded(),
            has_immutable_buffers: is_gl(4, 4)
                || has("GL_ARB_buffer_storage")
                || has("GL_EXT_buffer_storage"),
            // `NV_shader_buffer_store`, which allows writing, has no name in the list of
            // extensions. It comes with `NV_gpu_shader5`.
            has_buffer_residency: has("GL_NV_shader_buffer_load")
                && has("GL_NV_gpu_shader5")
                && gl.IsNamedBufferResidentNV.is_loaded(),
            has_subroutines: is_gl(4, 0) || has("GL_ARB_shader_subroutine"),
            has_direct_state_access: is_gl(4, 5) || has("GL_ARB_direct_state_access"),
            has_image_copies: is_gl(4, 3) || is_es_3_2 || has("GL_ARB_copy_image"),
            tells_memory_offsets: has("GL_NV_memory_attachment"),
            is_nvidia: gl.string(gl::VENDOR).starts_with("NVIDIA"),
            reads_depth: is_desktop || has("GL_NV_read_depth"),
            reads_stencil: is_desktop || has("GL_NV_read_stencil"),
            reads_depth_stencil: is_desktop || has("GL_NV_read_depth_stencil"),
        }
    }
}

const PACK_INVERT_MESA: u32 = 0x8758;
const PACK_REVERSE_ROW_ORDER_ANGLE: u32 = 0x93A4;
