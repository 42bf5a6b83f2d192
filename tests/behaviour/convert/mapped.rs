//! Conversions to and from a renderer's objects, with and without a surface.

use crate::harness::prelude::*;
use cuda_interop::convert::*;

tests_also_staged! {
    [Gl, Gpu]
        a_tensor_goes_through_a_texture,
        a_frame_goes_from_two_textures_to_a_buffer;
}

const SIZE: [usize; 2] = [37, 5];
const LEN: usize = SIZE[0] * SIZE[1];

fn a_tensor_goes_through_a_texture() -> Fallible {
    let gl = GlFixture::new()?;
    let stream = &gl.stream;
    let shape = &[3, SIZE[1], SIZE[0]];
    let numbers = Vec::from_iter((0..3 * LEN).map(|it| (it % 251) as u8));
    let source = DeviceBuffer::from_slice(stream, &numbers)?;
    let upright = Vec::from_iter(
        (0..LEN).map(|at| [numbers[at], numbers[LEN + at], numbers[2 * LEN + at], 255]),
    );
    for uses in [ImageUse::SURFACE, ImageUse::empty()] {
        let texture = GlImage::flat(RGBA8, SIZE);
        let mut resource = texture.register::<[u8; 4]>(&gl, Access::WriteDiscard, uses)?;
        let mut mapped = resource.map(stream)?;
        let tensor = Tensor::new(source.view(), Axes::Chw, shape)?;
        tensor_to_image(
            stream,
            tensor,
            &mut mapped.array_mut::<2>()?,
            &ToImageOptions::new().with_flip(),
        )?;
        mapped.unmap()?;
        let bottom_first = Vec::from_iter(upright.rchunks(SIZE[0]).flatten().copied());
        same_bits("the texture", &texture.read(0), &bottom_first)?;

        resource.set_access(Access::ReadOnly)?;
        let mapped = resource.map(stream)?;
        let mut target = DeviceBuffer::<u8>::zeroed(stream, numbers.len())?;
        let tensor = TensorMut::new(target.view_mut(), Axes::Chw, shape)?;
        image_to_tensor(
            stream,
            Flipped(mapped.array::<2>()?),
            tensor,
            &ToTensorOptions::new(),
        )?;
        same_bits("the tensor", &target.to_vec(stream)?, &numbers)?;

        let mut bgr = vec![[0u8; 3]; LEN];
        let picture = mapped.array::<2>()?;
        tensor_to_image(
            stream,
            Tensor::from_pixels(&picture)?.with_bgr(),
            &mut bgr,
            &ToImageOptions::new().with_flip(),
        )?;
        let expected = upright
            .iter()
            .map(|&[red, green, blue, _]| [blue, green, red]);
        same_bits("the texture as a tensor", &bgr, &Vec::from_iter(expected))?;
        mapped.unmap()?;
    }
    Ok(())
}

fn a_frame_goes_from_two_textures_to_a_buffer() -> Fallible {
    let gl = GlFixture::new()?;
    let stream = &gl.stream;
    let luma = GlImage::flat(gl_format!(R8, RED, UNSIGNED_BYTE), SIZE);
    let levels = luma.fill::<u8>(3).remove(0);
    let chroma = GlImage::flat(gl_format!(RG8, RG, UNSIGNED_BYTE), [19, 3]);
    chroma.write(0, &[[128u8; 2]; 19 * 3]);
    let mut luma = luma.register::<u8>(&gl, Access::ReadOnly, ImageUse::empty())?;
    let mut chroma = chroma.register::<[u8; 2]>(&gl, Access::ReadOnly, ImageUse::SURFACE)?;
    let (name, mut buffer) = gl.buffer(&[0; LEN], Access::WriteDiscard)?;

    let (luma, chroma, mut pixels) = (luma.map(stream)?, chroma.map(stream)?, buffer.map(stream)?);
    let (y, uv) = (luma.array::<2>()?, chroma.array::<2>()?);
    let options = YuvOptions::new(YuvMatrix::Bt601, YuvRange::Full);
    yuv_to_image(
        stream,
        YuvFrame::nv12(&y, &uv)?,
        &mut pixels.view_mut()?.cast::<[u8; 4]>()?,
        &options,
    )?;
    pixels.unmap()?;
    let greys = levels
        .iter()
        .map(|&it| u32::from_ne_bytes([it, it, it, 255]));
    same_bits("the buffer", &read_buffer(name), &Vec::from_iter(greys))
}
