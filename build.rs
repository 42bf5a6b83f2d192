//! Generates a struct of the GL entry points that the crate calls, so that it needs no global GL
//! state.
//!
//! It also sets `cfg(d3d)` where a Direct3D feature has an effect, and `cfg(any_wgpu)` with any
//! version of wgpu, so that the layers below need not name one.

use gl_generator::{Api, Fallbacks, Profile, Registry, StructGenerator};
use std::{env, fs, path::Path};

const COMMANDS: &str = "
    GetIntegerv GetString GetError Finish Disable LineWidth UseProgram PixelStorei
    CreateShader DeleteShader GetShaderSource IsShader ShaderSource
    BindBuffer GetBufferParameteri64v IsBuffer
    ClientWaitSync DeleteSync FenceSync IsSync
    Flush GetStringi TexParameteri
    BufferStorageMemEXT CreateMemoryObjectsEXT DeleteMemoryObjectsEXT MemoryObjectParameterivEXT
    GetUnsignedBytei_vEXT GetUnsignedBytevEXT TexStorageMem2DEXT
    DeleteSemaphoresEXT GenSemaphoresEXT SignalSemaphoreEXT WaitSemaphoreEXT SemaphoreParameterui64vEXT
    ImportMemoryFdEXT ImportMemoryWin32HandleEXT ImportSemaphoreFdEXT ImportSemaphoreWin32HandleEXT
    BufferData BufferSubData CopyBufferSubData DeleteBuffers GenBuffers GetBufferSubData
    MapBufferRange MemoryBarrier UnmapBuffer
    IsNamedBufferResidentNV MakeNamedBufferNonResidentNV MakeNamedBufferResidentNV
    DeleteTextures GenTextures GetTexImage TexImage2D TexSubImage2D TexSubImage3D
    BlitFramebuffer Enable FramebufferRenderbuffer FramebufferTexture2D FramebufferTextureLayer
    IsEnabled
    BindTexture GetTexLevelParameteriv GetTexParameteriv IsTexture
    BindRenderbuffer GetRenderbufferParameteriv IsRenderbuffer
    BindFramebuffer CheckFramebufferStatus DeleteFramebuffers GenFramebuffers
    GetFramebufferAttachmentParameteriv
    ClampColor IsFramebuffer ReadBuffer ReadPixels
    BindTextures FramebufferTexture GetFloatv PixelTransferf
    CreateShaderProgramv DeleteProgram GetProgramiv GetUniformLocation Uniform1i Uniform3i
    BindBufferBase BindBufferRange GetInteger64i_v
    BeginConditionalRender CreateQueries DeleteQueries EndConditionalRender
    CopyTexImage2D DispatchCompute GetProgramPipelineiv GetProgramStageiv
    CopyImageSubData TexStorage2D
    BindSampler DeleteSamplers GenSamplers SamplerParameteri
";

const EXTENSIONS: [&str; 12] = [
    "GL_ARB_sparse_buffer",
    "GL_ARB_sparse_texture",
    "GL_ARB_texture_float",
    "GL_EXT_memory_object",
    "GL_EXT_memory_object_fd",
    "GL_EXT_memory_object_win32",
    "GL_EXT_semaphore",
    "GL_EXT_semaphore_fd",
    "GL_EXT_semaphore_win32",
    "GL_EXT_texture_integer",
    "GL_NV_float_buffer",
    "GL_NV_shader_buffer_load",
];

/// The commands of `GL_NV_timeline_semaphore`, which is newer than the generator's registry. Each
/// comes with a known command that has the same parameters.
const NEWER_COMMANDS: [(&str, &str); 2] = [
    ("CreateSemaphoresNV", "CreateMemoryObjectsEXT"),
    ("SemaphoreParameterivNV", "MemoryObjectParameterivEXT"),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // The application chooses the profile, so the crate must know the state and formats of both.
    let profile = Profile::Compatibility;
    let mut registry = Registry::new(Api::Gl, (4, 6), profile, Fallbacks::None, EXTENSIONS);
    registry.cmds.retain(|command| {
        COMMANDS
            .split_whitespace()
            .any(|name| name == command.proto.ident)
    });
    for (name, alike) in NEWER_COMMANDS {
        let known = registry.cmds.iter().find(|it| it.proto.ident == alike);
        let mut command = known.ok_or(alike)?.clone();
        command.proto.ident = name.into();
        registry.cmds.insert(command);
    }
    let mut bindings = Vec::new();
    registry.write_bindings(StructGenerator, &mut bindings)?;
    // The generator's one example would be listed as an ignored test.
    let bindings = String::from_utf8(bindings)?.replace("~~~ignore", "~~~text");
    fs::write(Path::new(&env::var("OUT_DIR")?).join("gl.rs"), bindings)?;
    println!("cargo::rustc-check-cfg=cfg(d3d)");
    let is_set = |variable| env::var_os(variable).is_some();
    if is_set("CARGO_CFG_WINDOWS")
        && (is_set("CARGO_FEATURE_D3D10") || is_set("CARGO_FEATURE_D3D11"))
    {
        println!("cargo::rustc-cfg=d3d");
    }
    println!("cargo::rustc-check-cfg=cfg(any_wgpu)");
    if is_set("CARGO_FEATURE_WGPU_30") || is_set("CARGO_FEATURE_WGPU_31") {
        println!("cargo::rustc-cfg=any_wgpu");
    }
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
