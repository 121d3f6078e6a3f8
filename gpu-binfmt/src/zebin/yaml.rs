//! A piece of `.ze_info` as a tree whose nodes know their place in the input.

use std::borrow::Cow;

use granit_parser::{Event, Marker, Parser};

use crate::encoded::Text;
use crate::error::{At, Error, Result};
use crate::limits;
use crate::model::Unknown;

#[derive(Debug)]
enum Value<'a> {
    Scalar(Cow<'a, str>),
    /// Mappings alternate keys and values.
    Mapping(Vec<Node<'a>>),
    Sequence(Vec<Node<'a>>),
}

#[derive(Debug)]
pub(super) struct Node<'a> {
    value: Value<'a>,
    source: Text<'a>,
}

impl<'a> Text<'a> {
    pub(super) fn parse(self) -> Result<Node<'a>> {
        At(".ze_info entry size", self.offset)
            .at_most(self.text.len(), limits::KERNEL_METADATA_SIZE)?;
        let position = |marker: &Marker| marker.byte_offset().unwrap_or(0).min(self.text.len());
        let piece = |start: usize, end: usize| Text {
            text: self.text.get(start..end).unwrap_or_default(),
            offset: self.offset + start,
        };
        let mut open: Vec<(usize, Vec<Node<'a>>)> = Vec::new();
        for event in Parser::new_from_str(self.text) {
            let (event, span) = event.map_err(|error| {
                At(".ze_info", self.offset + position(error.marker())).malformed(error.kind())
            })?;
            let (start, end) = (position(&span.start), position(&span.end));
            let node = match event {
                Event::Scalar { value, .. } => {
                    Node { value: Value::Scalar(value), source: piece(start, end) }
                }
                Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                    At(".ze_info nesting", self.offset + start)
                        .at_most(open.len() + 1, limits::NESTING)?;
                    open.push((start, Vec::new()));
                    continue;
                }
                Event::MappingEnd { .. } | Event::SequenceEnd { .. } => {
                    let (start, children) = open.pop().unwrap_or_default();
                    let is_mapping = matches!(event, Event::MappingEnd { .. });
                    Node {
                        value: if is_mapping {
                            Value::Mapping(children)
                        } else {
                            Value::Sequence(children)
                        },
                        source: piece(start, end),
                    }
                }
                Event::Alias { .. } => {
                    return Err(
                        At(".ze_info", self.offset + start).malformed("aliases are not allowed")
                    );
                }
                _ => continue,
            };
            match open.last_mut() {
                Some((_, siblings)) => siblings.push(node),
                None => return Ok(node),
            }
        }
        Err(At(".ze_info", self.offset).malformed("an entry is empty"))
    }

    /// Parses `- ...` or `key: ...`, and gives what follows the dash or key.
    pub(super) fn parse_value(self) -> Result<Node<'a>> {
        let mut node = self.parse()?;
        match &mut node.value {
            Value::Mapping(children) | Value::Sequence(children) => children.pop(),
            Value::Scalar(_) => None,
        }
        .ok_or_else(|| node.expected("an entry"))
    }
}

impl<'a> Node<'a> {
    pub(super) fn offset(&self) -> usize {
        self.source.offset
    }

    pub(super) fn expected(&self, what: &str) -> Error {
        let found: String =
            self.source.text.lines().next().unwrap_or_default().chars().take(40).collect();
        At(".ze_info", self.offset())
            .malformed(format!("expected {what}, found `{}`", found.escape_debug()))
    }

    pub(super) fn unknown(&self, name: String) -> Unknown<'a> {
        Unknown { name, offset: self.offset(), data: self.source.text.trim_end().as_bytes().into() }
    }

    fn is_null(&self) -> bool {
        matches!(&self.value, Value::Scalar(text) if matches!(&**text, "" | "~"))
    }

    pub(super) fn items(&self) -> Result<&[Node<'a>]> {
        match &self.value {
            Value::Sequence(items) => Ok(items),
            _ if self.is_null() => Ok(&[]),
            _ => Err(self.expected("a list")),
        }
    }

    pub(super) fn entries(&self) -> Result<impl Iterator<Item = (&str, &Node<'a>)>> {
        let children = match &self.value {
            Value::Mapping(children) => &children[..],
            _ if self.is_null() => &[],
            _ => return Err(self.expected("keys and values")),
        };
        Ok(children.as_chunks().0.iter().map(|[key, value]| (key.word().unwrap_or("?"), value)))
    }

    pub(super) fn word(&self) -> Result<&str> {
        if let Value::Scalar(text) = &self.value { Ok(text) } else { Err(self.expected("a word")) }
    }

    pub(super) fn text(&self) -> Result<Cow<'a, str>> {
        if let Value::Scalar(text) = &self.value {
            Ok(text.clone())
        } else {
            Err(self.expected("text"))
        }
    }

    /// A value as an attribute's argument: a list is joined by commas.
    pub(super) fn argument(&self) -> Result<Cow<'a, str>> {
        match &self.value {
            Value::Sequence(items) => {
                Ok(items.iter().map(Node::word).collect::<Result<Vec<_>>>()?.join(",").into())
            }
            _ => self.text(),
        }
    }

    pub(super) fn flag(&self) -> Result<bool> {
        let word = self.word()?;
        let is_any = |words: [&str; 4]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
        match (is_any(["true", "yes", "y", "on"]), is_any(["false", "no", "n", "off"])) {
            (false, false) => Err(self.expected("true or false")),
            (value, _) => Ok(value),
        }
    }

    pub(super) fn number<T: TryFrom<u64>>(&self) -> Result<T> {
        let word = self.word()?;
        let number = word
            .strip_prefix("0x")
            .map_or_else(|| word.parse(), |digits| u64::from_str_radix(digits, 16));
        let too_wide =
            || self.expected(&format!("an unsigned number of {} bits", 8 * size_of::<T>()));
        number.ok().and_then(|number| number.try_into().ok()).ok_or_else(too_wide)
    }

    /// A number for which -1 means "none".
    pub(super) fn optional<T: TryFrom<u64>>(&self) -> Result<Option<T>> {
        if self.word()? == "-1" { Ok(None) } else { self.number().map(Some) }
    }

    pub(super) fn triple<T: TryFrom<u64>>(&self) -> Result<[T; 3]> {
        match self.items()? {
            [x, y, z] => Ok([x.number()?, y.number()?, z.number()?]),
            _ => Err(self.expected("three numbers")),
        }
    }
}
