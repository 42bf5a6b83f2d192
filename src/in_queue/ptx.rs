//! The two facts about a module that only its PTX tells.

/// The words of PTX, without its line comments. A directive is a word that starts with a dot.
fn words(ptx: &str) -> impl Iterator<Item = &str> {
    let is_in_word = |it: char| it.is_ascii_alphanumeric() || "._$%".contains(it);
    ptx.lines()
        .filter_map(|line| line.split("//").next())
        .flat_map(move |line| line.split(move |it| !is_in_word(it)))
        .filter(|word| !word.is_empty())
}

/// Whether it declares a `__device__` variable, through which one launch may depend on another.
pub(super) fn has_writable_variables(ptx: &str) -> bool {
    // Compilers put their own constants there too, such as the tables of `sinf`.
    let is_constant = |name: &str| {
        name.starts_with("__cudart_") || name.starts_with("$str") || name.contains("2nv6target")
    };
    let mut words = words(ptx);
    let mut before = "";
    while let Some(word) = words.next() {
        // After `.ptr`, it only says what a parameter points to.
        let is_pointee = before.ends_with(".ptr") || word.contains(".ptr.");
        if word.starts_with('.') && word.contains(".global") && !is_pointee {
            let is_name = |it: &&str| !it.starts_with(|it: char| it == '.' || it.is_ascii_digit());
            if !words.find(is_name).is_some_and(is_constant) {
                return true;
            }
        }
        before = word;
    }
    false
}

/// Whether it calls a function that it does not define, as `printf`, `assert` and `malloc` do.
pub(super) fn calls_the_runtime(ptx: &str) -> bool {
    let mut pairs = words(ptx).zip(words(ptx).skip(1));
    pairs.any(|pair| pair == (".extern", ".func"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_programs_own_global_is_writable() {
        for (ptx, expected) in [
            (".visible .global .align 4 .u32 counter;", true),
            (
                ".global .align 4 .b8 __cudart_i2opi_f[24];\n.global .u32 n;",
                true,
            ),
            (".global.u32 counter;", true),
            (
                ".global .align 4 .b8 __cudart_i2opi_f[24] = {65, 144};",
                false,
            ),
            (".global .align 1 .b8 $str$1[2] = {10, 0};", false),
            (".const .align 4 .b8 weights[12];", false),
            (".param .u64 .ptr .global .align 1 values", false),
            (".param .u64 .ptr.global.align 16 values", false),
            ("ld.global.u32 %r1, [%rd1]; // .global .u32 old;", false),
        ] {
            assert_eq!(has_writable_variables(ptx), expected, "{ptx}");
        }
    }

    #[test]
    fn an_external_function_is_the_runtimes_and_shared_memory_is_not() {
        assert!(calls_the_runtime(
            ".extern .func (.param .b32 r) vprintf\n("
        ));
        assert!(!calls_the_runtime(".extern .shared .align 16 .b8 tile[];"));
        assert!(!calls_the_runtime(".visible .func helper()"));
    }
}
