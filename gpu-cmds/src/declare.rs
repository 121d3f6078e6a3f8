//! The macros that a GPU family is declared with.

/// Declares the values of a field. They are constants of an open type, so that decoding loses
/// nothing.
macro_rules! enumerations {
    ($(
        $(#[$doc:meta])*
        $name:ident { $($(#[$value_doc:meta])* $value:ident = $bits:expr),* $(,)? }
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub u32);

        impl $name {$(
            $(#[$value_doc])*
            #[doc = concat!("Encoded as `", stringify!($bits), "`.")]
            pub const $value: Self = Self($bits);
        )*}

        impl $crate::layout::Value for $name {
            const NAMES: &'static [(u64, &'static str)] = &[$(($bits, stringify!($value))),*];

            #[inline(always)]
            fn to_bits(self) -> u64 {
                self.0.into()
            }

            #[inline(always)]
            fn from_bits(bits: u64) -> Self {
                Self(bits as u32)
            }
        }
    )*};
}

macro_rules! field {
    ($dword:literal $high:literal $low:literal $name:ident $type:ident $($address:ident)?) => {
        const {
            $crate::Field {
                name: stringify!($name),
                dword: $dword,
                high: $high,
                low: $low,
                is_address: !stringify!($($address)?).is_empty(),
                values: <$type as $crate::layout::Value>::NAMES,
            }
        }
    };
}

/// Declares structures as `Type("NAME", dwords, header) { dword[high:low] field: type }`. Only
/// commands have a header. `as address` marks a field whose value is not shifted.
macro_rules! structures {
    ($(
        $(#[$doc:meta])*
        $name:ident($title:literal, $length:literal $(, $header:literal)?) {$(
            $(#[$field_doc:meta])*
            $dword:literal[$high:literal:$low:literal] $field:ident: $type:ident $(as $address:ident)?
        ),* $(,)?}
    )*) => {$(
        #[doc = concat!("`", $title, "`:")]
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name {$(
            $(#[$field_doc])*
            #[doc = concat!("Dword ", $dword, ", bits ", $high, ":", $low, ".")]
            pub $field: $type,
        )*}

        impl $name {
            /// The encoded length in dwords.
            pub const LENGTH: usize = $length;
            $(
                /// The opcode and length in the first dword.
                pub const HEADER: u32 = $header;
            )?

            /// Its dwords, as the GPU reads them.
            #[inline(always)]
            pub fn encode(&self) -> [u32; $length] {
                let mut dwords = [0; $length];
                $(dwords[0] = $header;)?
                $($crate::declare::field!($dword $high $low $field $type $($address)?)
                    .write(&mut dwords, $crate::layout::Value::to_bits(self.$field));)*
                dwords
            }

            /// Reads the fields from `dwords`. Dwords that are missing read as zero.
            #[inline]
            #[allow(unused_variables, reason = "some commands have no fields")]
            pub fn decode(dwords: &[u32]) -> Self {
                Self {$(
                    $field: $crate::layout::Value::from_bits(
                        $crate::declare::field!($dword $high $low $field $type $($address)?)
                            .read(dwords),
                    ),
                )*}
            }
        }

        impl $crate::Structure for $name {
            type Dwords = [u32; $length];

            const LAYOUT: &'static $crate::Layout = &$crate::Layout {
                name: $title,
                length: $length,
                fields: &[$($crate::declare::field!($dword $high $low $field $type $($address)?)),*],
            };

            #[inline(always)]
            fn to_dwords(&self) -> Self::Dwords {
                self.encode()
            }

            #[inline]
            fn from_dwords(dwords: &[u32]) -> Self {
                Self::decode(dwords)
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                <Self as $crate::Structure>::LAYOUT.print(&self.encode()).fmt(f)
            }
        }
    )*};
}

pub(crate) use {enumerations, field, structures};
