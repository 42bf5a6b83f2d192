//! PTX and CUDA C load however an editor has saved them.

use crate::harness::prelude::*;

tests! {
    []
        ptx_loads_in_every_form,
        utf_16_is_named;
    [Gpu]
        ptx_runs_in_every_form,
        an_error_keeps_its_line_number;
    [Nvrtc]
        #[cfg(feature = "nvrtc")] cuda_c_compiles_in_every_form,
        #[cfg(feature = "nvrtc")] a_headers_byte_order_mark_is_named;
}

const STORE_PTX: &str = "\
.version 7.4
.target sm_30
.address_size 64
// Stores 42.
.visible .entry store(.param .u64 target)
{
    .reg .b64 address;
    ld.param.u64 address, [target];
    st.u32 [address], 42;
    ret;
}
";

/// The same text in each form, with the form's name.
fn forms(text: &str) -> Vec<(&'static str, String)> {
    let windows = text.replace('\n', "\r\n");
    vec![
        ("plain", text.into()),
        ("byte-order mark", format!("\u{feff}{text}")),
        ("Notepad", format!("\u{feff}{windows}")),
        (
            "joined files",
            format!("\u{feff}// A header.\n\u{feff}{text}"),
        ),
        ("CRLF", windows.clone()),
        ("CRLF, converted twice", text.replace('\n', "\r\r\n")),
        ("CR", text.replace('\n', "\r")),
        ("leading comment", format!("//© Zoë\n{text}")),
        ("block comment", format!("/* 波\n — */ {text}")),
        ("leading blanks", format!("\n \t\n{text}")),
        ("NUL", format!("{text}\0")),
        ("Ctrl-Z", format!("{windows}\x1a")),
        ("no last newline", text.trim_end().into()),
        ("last comment", format!("{text}// The end")),
    ]
}

fn assert_stores_42(stream: &Stream, module: &Module) -> Fallible {
    let mut target = DeviceBuffer::<u32>::zeroed(stream, 1)?;
    // SAFETY: the kernel takes one pointer, and writes one word.
    unsafe {
        module
            .function("store")?
            .launch(stream, ONE_THREAD, (&mut target,))?
    };
    same_bits("the word", &target.to_vec(stream)?, &[42])
}

fn ptx_forms() -> Vec<(&'static str, String)> {
    let mut forms = forms(STORE_PTX);
    forms.push((
        "file name",
        format!("{STORE_PTX}.file 1 \"/home/zoë/store.cu\"\n"),
    ));
    forms.push(("no-break spaces", STORE_PTX.replace("    ", "\u{a0}")));
    forms
}

fn ptx_loads_in_every_form() -> Fallible {
    let context = context()?;
    let mut table = Table::default();
    for (form, ptx) in ptx_forms() {
        table.check(form, || {
            Ok(context.load_ptx(&ptx)?.function("store").map(drop)?)
        });
    }
    table.finish()
}

fn ptx_runs_in_every_form() -> Fallible {
    let stream = stream()?;
    let mut table = Table::default();
    for (form, ptx) in ptx_forms() {
        table.check(form, || {
            assert_stores_42(&stream, &stream.context().load_ptx(&ptx)?)
        });
    }
    table.finish()
}

fn an_error_keeps_its_line_number() -> Fallible {
    let broken = format!(
        "\u{feff}{}",
        STORE_PTX.replace("ret;", "rét;").replace('\n', "\r\n")
    );
    assert_fails!(context()?.load_ptx(&broken), Error::Jit { log, .. } if log.contains("line 10"));
    Ok(())
}

fn utf_16_is_named() -> Fallible {
    let bytes = Vec::from_iter(STORE_PTX.encode_utf16().flat_map(u16::to_le_bytes));
    let loaded = context()?.load_ptx(std::str::from_utf8(&bytes)?);
    assert_mentions(
        &assert_fails!(loaded, Error::InvalidArgument { .. }),
        &["UTF-16", "UTF-8"],
    );
    Ok(())
}

#[cfg(feature = "nvrtc")]
fn cuda_c_compiles_in_every_form() -> Fallible {
    const SOURCE: &str = "#define VALUE \\\n 42\n// Stores it.\n\
                          extern \"C\" __global__ void store(unsigned *to) { *to = VALUE; }\n";
    let stream = stream()?;
    let mut table = Table::default();
    for (form, source) in forms(SOURCE) {
        table.check(form, || {
            // The stand-in reads only PTX, and runs nothing.
            let module = stream.context().compile(&source, &["-arch=compute_75"])?;
            match stand_in() {
                Some(_) => Ok(module.function("store").map(drop)?),
                None => assert_stores_42(&stream, &module),
            }
        });
    }
    table.finish()
}

#[cfg(feature = "nvrtc")]
fn a_headers_byte_order_mark_is_named() -> Fallible {
    let context = context()?;
    let name = format!("cuda-interop-{}.h", std::process::id());
    let header = std::env::temp_dir().join(&name);
    let folder = format!("-I{}", std::env::temp_dir().display());
    let compile_with = |mark: &str| -> Fallible<Result<Module>> {
        std::fs::write(&header, format!("{mark}__global__ void empty() {{}}\r\n"))?;
        let source = format!("#include \"{name}\"");
        let compiled = context.compile(&source, &[&folder, "-arch=compute_75"]);
        std::fs::remove_file(&header)?;
        Ok(compiled)
    };
    let message = assert_fails!(compile_with("\u{feff}")?, Error::Compile { .. });
    assert_mentions(
        &message,
        &[&format!("{name} starts with a byte-order mark")],
    );
    compile_with("")??;
    Ok(())
}
