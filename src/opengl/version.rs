//! A context's GL version, and what the crate may rely on in it.

/// The version of a context. Desktop GL and OpenGL ES number theirs separately.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct GlVersion {
    pub is_es: bool,
    major: u32,
    minor: u32,
}

impl GlVersion {
    /// Reads a `GL_VERSION` string by its first two numbers. One that is missing counts as 0.
    pub fn parse(text: &str) -> Self {
        let mut numbers = text
            .split(|c: char| !c.is_ascii_digit())
            .filter_map(|digits| digits.parse().ok());
        Self {
            is_es: text.starts_with("OpenGL ES"),
            major: numbers.next().unwrap_or(0),
            minor: numbers.next().unwrap_or(0),
        }
    }

    /// Whether the crate works with this version at all.
    pub fn is_supported(self) -> bool {
        if self.is_es {
            self.is_at_least(3, 0)
        } else {
            self.is_at_least(3, 3)
        }
    }

    /// Whether it has `glGetTexLevelParameteriv`, the only way to learn a texture's size.
    pub fn tells_texture_sizes(self) -> bool {
        !self.is_es || self.is_at_least(3, 1)
    }

    /// Compares the numbers alone, whether they are desktop GL's or ES's.
    pub fn is_at_least(self, major: u32, minor: u32) -> bool {
        (self.major, self.minor) >= (major, minor)
    }
}

#[cfg(test)]
mod tests {
    use super::GlVersion;

    #[test]
    fn version_strings_are_read_by_their_first_two_numbers() {
        let supported = |text| GlVersion::parse(text).is_supported();
        assert!(supported("4.6.0 NVIDIA 580.1"));
        assert!(supported("3.3 (Core Profile) Mesa 22.3"));
        assert!(supported("OpenGL ES 3.0 Mesa"));
        assert!(!supported("3.2.0 NVIDIA 580.1"));
        assert!(!supported("OpenGL ES 2.0 Mesa 22.3"));
        assert!(!supported(""));
    }
}
