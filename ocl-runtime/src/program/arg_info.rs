//! A kernel's arguments as its source declares them.

/// The address space that an argument points to. The values are OpenCL's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AddressQualifier {
    /// `global`, and images and pipes.
    Global = 0x119b,
    /// `local`.
    Local = 0x119c,
    /// `constant`.
    Constant = 0x119d,
    /// An argument that is passed by value.
    Private = 0x119e,
}

/// How a kernel may use an image or a pipe. The values are OpenCL's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AccessQualifier {
    /// `read_only`.
    ReadOnly = 0x11a0,
    /// `write_only`.
    WriteOnly = 0x11a1,
    /// `read_write`.
    ReadWrite = 0x11a2,
    /// Any other argument.
    None = 0x11a3,
}

bitflags::bitflags! {
    /// The qualifiers of an argument's type. The values are OpenCL's.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    pub struct TypeQualifiers: u64 {
        /// It points to constant data.
        const CONST = 1 << 0;
        /// It is the only pointer to its data.
        const RESTRICT = 1 << 1;
        /// It points to volatile data.
        const VOLATILE = 1 << 2;
        /// It is a pipe.
        const PIPE = 1 << 3;
    }
}

/// One argument's declaration.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct ArgInfo {
    /// The name.
    pub name: String,
    /// The type, such as `float4*`.
    pub type_name: String,
    /// Where it points.
    pub address_qualifier: AddressQualifier,
    /// How it may be used.
    pub access_qualifier: AccessQualifier,
    /// `const`, `restrict`, `volatile` and `pipe`.
    pub type_qualifiers: TypeQualifiers,
}

impl From<&gpu_binfmt::ArgInfo<'_>> for ArgInfo {
    fn from(info: &gpu_binfmt::ArgInfo) -> Self {
        let qualifiers = info.type_qualifiers.split_whitespace();
        Self {
            name: info.name.to_string(),
            type_name: info.type_name.to_string(),
            address_qualifier: match info.address_qualifier.trim_start_matches('_') {
                "global" => AddressQualifier::Global,
                "local" => AddressQualifier::Local,
                "constant" => AddressQualifier::Constant,
                _ => AddressQualifier::Private,
            },
            access_qualifier: match info.access_qualifier.trim_start_matches('_') {
                "read_only" => AccessQualifier::ReadOnly,
                "write_only" => AccessQualifier::WriteOnly,
                "read_write" => AccessQualifier::ReadWrite,
                _ => AccessQualifier::None,
            },
            type_qualifiers: qualifiers
                .filter_map(|word| TypeQualifiers::from_name(&word.to_uppercase()))
                .collect(),
        }
    }
}
