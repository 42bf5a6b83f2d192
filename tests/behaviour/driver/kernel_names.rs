//! The error for a missing kernel lists those that the module has, and gives a cure that fits.

use crate::harness::prelude::*;

tests! {
    []
        a_template_is_told_its_mangled_name,
        a_mangled_function_is_told_to_use_extern_c,
        a_module_with_no_kernel_says_so,
        a_long_list_starts_with_the_likeliest;
    [StandIn]
        an_old_driver_gives_the_same_list;
    [Gpu, Nvrtc]
        #[cfg(feature = "nvrtc")] a_binary_is_listed_and_the_cure_works;
}

const FILL_FLOAT: &str = "_Z4fillIfEvPT_";
const BLUR: &str = "_ZN2fx4blurEPf";

/// PTX with an empty kernel for each name, and things that only look like kernels.
fn ptx_with(names: &[&str]) -> String {
    let mut ptx = String::from(".version 7.4\n.target sm_30\n.address_size 64\n");
    ptx += "// .entry retired()\n.func helper() { ret; }\n";
    for name in names {
        ptx += &format!(".visible .entry {name}() {{ ret; }}\n");
    }
    ptx
}

/// Asks for a kernel that is missing, and gives the error's list and its message.
#[track_caller]
fn refusal(module: &Module, name: &str) -> (Vec<String>, String) {
    let error = module.function(name).unwrap_err();
    let message = error.to_string();
    match error {
        Error::NoSuchKernel {
            kernels: Some(kernels),
            ..
        } => (kernels, message),
        _ => panic!("{message}"),
    }
}

fn a_template_is_told_its_mangled_name() -> Fallible {
    let module = context()?.load_ptx(&ptx_with(&["f", FILL_FLOAT]))?;
    for name in ["fill", "fill<float>"] {
        let (kernels, message) = refusal(&module, name);
        assert_eq!(kernels, [FILL_FLOAT, "f"]);
        assert_mentions(
            &message,
            &[
                "`_Z4fillIfEvPT_` for fill<float>(float*), `f`. ",
                "template",
            ],
        );
        assert!(!message.contains("extern"), "{message}");
    }
    assert_eq!(module.function(FILL_FLOAT)?.name(), FILL_FLOAT);
    Ok(())
}

fn a_mangled_function_is_told_to_use_extern_c() -> Fallible {
    let module = context()?.load_ptx(&ptx_with(&[BLUR, "wave"]))?;
    assert_mentions(
        &refusal(&module, "blur").1,
        &[BLUR, "fx::blur(float*)", "extern \"C\""],
    );
    let (_, misspelt) = refusal(&module, "waves");
    assert!(
        misspelt.contains("`wave`") && !misspelt.contains("extern"),
        "{misspelt}"
    );
    Ok(())
}

fn a_module_with_no_kernel_says_so() -> Fallible {
    let (kernels, message) = refusal(&context()?.load_ptx(&ptx_with(&[]))?, "fill");
    assert_eq!(kernels, [""; 0]);
    assert_mentions(&message, &["none at all", "instantiated"]);
    Ok(())
}

fn a_long_list_starts_with_the_likeliest() -> Fallible {
    let others = Vec::from_iter((0..40).map(|index| format!("Blend{index}")));
    let names = Vec::from_iter(others.iter().map(String::as_str).chain([FILL_FLOAT]));
    let (kernels, message) = refusal(&context()?.load_ptx(&ptx_with(&names))?, "fill");
    assert_eq!(kernels.len(), 41);
    assert_mentions(&message, &["It has `_Z4fillIfEvPT_`", "and 29 more"]);
    Ok(())
}

fn an_old_driver_gives_the_same_list() -> Fallible {
    let ptx =
        ptx_with(&["wave", BLUR]) + ".file 1 \"a/*.entry b\"\n/* .entry c\n */ .entry\n$d() {}";
    let module = context()?.load_ptx(&ptx)?;
    stand_in()
        .unwrap()
        .fail("cuModuleGetFunctionCount", ErrorCode::NOT_SUPPORTED);
    assert_eq!(refusal(&module, "blur").0, ["$d", BLUR, "wave"]);
    assert!(!stand_in().unwrap().cancel_failure());
    Ok(())
}

#[cfg(feature = "nvrtc")]
fn a_binary_is_listed_and_the_cure_works() -> Fallible {
    const TEMPLATE: &str = "template <typename T> __global__ void fill(T *to) { *to = 7; }";
    const INSTANCE: &str = "template __global__ void fill<float>(float*);";
    let stream = stream()?;
    let context = stream.context();
    assert_mentions(
        &refusal(&context.compile(TEMPLATE, &[])?, "fill").1,
        &[INSTANCE],
    );

    let module = context.compile(&format!("{TEMPLATE}\n{INSTANCE}"), &[])?;
    assert_eq!(refusal(&module, "fill").0, [FILL_FLOAT]);
    let mut target = DeviceBuffer::<f32>::zeroed(&stream, 1)?;
    // SAFETY: the kernel takes one pointer, and writes one float.
    unsafe {
        module
            .function(FILL_FLOAT)?
            .launch(&stream, ONE_THREAD, (&mut target,))?
    };
    assert_eq!(target.to_vec(&stream)?, [7.0]);
    Ok(())
}
