//! A disk cache: one file for each entry, shared by all of a user's processes.
//!
//! An entry appears by `rename`, so a reader sees all of it or none, and it carries a checksum,
//! so a damaged one is a miss. No lock is needed. A cache that cannot be used only costs time.
//!
//! Releases share a folder, so that the entries of an earlier one make room in time. To keep them
//! from reading each other's records, a key must cover the version of the code that makes its record.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{setting, user};

/// The layout of an entry. Every key covers this text, which must change when the layout does.
const FORMAT: &str = "Ferrule cache entry: a keyed BLAKE3 checksum, then a postcard 1 record";
const DEFAULT_LIMIT_MIB: u64 = 512;
/// Entries are spread over this many folders, each with its share of the limit, so that a store
/// need not list the whole cache.
const SHARDS: u8 = 16;
/// A hit renews the entry's place in the eviction order at most this often.
const RENEW_AFTER: Duration = Duration::from_secs(60);

/// Collects everything that a record depends on.
#[derive(Clone, Debug)]
pub struct KeyBuilder(blake3::Hasher);

impl Default for KeyBuilder {
    fn default() -> Self {
        Self(blake3::Hasher::new_derive_key(FORMAT))
    }
}

impl KeyBuilder {
    /// Adds a field. The order of the fields counts, and so does where each ends.
    pub fn add(&mut self, field: impl AsRef<[u8]>) -> &mut Self {
        let field = field.as_ref();
        self.0.update(&(field.len() as u64).to_le_bytes()).update(field);
        self
    }

    /// The key of the fields so far.
    pub fn finish(&self) -> Key {
        Key(self.0.finalize().into())
    }
}

/// The digest that names an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Key([u8; blake3::OUT_LEN]);

impl AsRef<[u8]> for Key {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Key {
    fn checksum(&self, record: &[u8]) -> blake3::Hash {
        blake3::keyed_hash(&self.0, record)
    }
}

/// A folder of entries, and its size limit. It can be serialised, for a child process to store in.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cache {
    folder: PathBuf,
    shard_limit: u64,
}

impl Cache {
    /// A cache of at most `limit` bytes. It keeps no entry that is larger than a sixteenth of that.
    pub fn new(folder: impl Into<PathBuf>, limit: u64) -> Self {
        Self { folder: folder.into(), shard_limit: limit / u64::from(SHARDS) }
    }

    /// The cache `name` in [`user::cache_folder`], of `FERRULE_CACHE_MIB`. There is none if the user
    /// has no such folder, or if that limit is zero.
    pub fn of_user(name: &str) -> Option<Self> {
        let folder = user::cache_folder()?.join(name);
        let limit = setting::number("FERRULE_CACHE_MIB", DEFAULT_LIMIT_MIB).saturating_mul(1 << 20);
        (limit > 0).then(|| Self::new(folder, limit))
    }

    /// The record under `key`, if it is there and whole.
    pub fn load<T: DeserializeOwned>(&self, key: &Key) -> Option<T> {
        let mut entry = Vec::new();
        self.open(key)?.read_to_end(&mut entry).ok()?;
        let whole = entry.split_first_chunk().filter(|(sum, record)| key.checksum(record) == **sum);
        let record = whole.and_then(|(_, record)| postcard::from_bytes(record).ok());
        if record.is_none() {
            self.report_damage(key);
        }
        record
    }

    /// Stores a record, and evicts the entries that were used longest ago. A failure is logged.
    pub fn store(&self, key: &Key, record: &impl Serialize) {
        let record = postcard::to_stdvec(record).map_err(io::Error::other);
        let write = |record: Vec<u8>| self.write(key, &[key.checksum(&record).as_bytes(), &record]);
        self.report_failure(record.and_then(write));
    }

    /// Stores a file that another program will read in place. Its key is its checksum.
    pub fn store_file(&self, contents: &[u8]) -> Key {
        let key = Key(blake3::hash(contents).into());
        self.report_failure(self.write(&key, &[contents]));
        key
    }

    /// Where a stored file is, if it is whole. Another process may remove it at any time.
    pub fn find_file(&self, key: &Key) -> Option<PathBuf> {
        if blake3::Hasher::new().update_reader(self.open(key)?).ok()?.finalize() != key.0 {
            self.report_damage(key);
            return None;
        }
        Some(self.path(key))
    }

    fn shard(&self, key: &Key) -> PathBuf {
        self.folder.join(format!("{:x}", key.0[0] % SHARDS))
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.shard(key).join(blake3::Hash::from(key.0).to_hex().as_str())
    }

    /// Opens an entry, and renews its place in the eviction order.
    fn open(&self, key: &Key) -> Option<File> {
        let path = self.path(key);
        let metadata = fs::metadata(&path)
            .ok()
            .filter(|file| file.is_file() && file.len() <= self.shard_limit)?;
        let file = File::open(path).ok()?;
        if metadata.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > RENEW_AFTER)) {
            let _ = file.set_modified(SystemTime::now());
        }
        Some(file)
    }

    fn report_damage(&self, key: &Key) {
        tracing::warn!(
            "the cache entry {} is damaged and will be rebuilt",
            self.path(key).display()
        );
    }

    fn report_failure(&self, result: io::Result<()>) {
        if let Err(error) = result {
            tracing::warn!("cannot write to the cache in {}: {error}", self.folder.display());
        }
    }

    fn write(&self, key: &Key, parts: &[&[u8]]) -> io::Result<()> {
        let size = parts.iter().map(|part| part.len() as u64).sum();
        let Some(room) = self.shard_limit.checked_sub(size) else { return Ok(()) };
        let shard = self.shard(key);
        fs::create_dir_all(&shard)?;
        shrink(&shard, room)?;
        let mut file = tempfile::NamedTempFile::new_in(&shard)?;
        parts.iter().try_for_each(|part| file.write_all(part))?;
        file.persist(self.path(key))?;
        Ok(())
    }
}

/// Removes the files that were used longest ago, until the rest fit in `limit` bytes.
fn shrink(shard: &Path, limit: u64) -> io::Result<()> {
    let mut files: Vec<_> = fs::read_dir(shard)?
        .filter_map(|entry| {
            let entry = entry.ok()?;
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        })
        .collect();
    files.sort_unstable();
    let mut total: u64 = files.iter().map(|file| file.1).sum();
    for (_, size, path) in files {
        if total <= limit {
            break;
        }
        // Another process may be removing the same file.
        let _ = fs::remove_file(path);
        total -= size;
    }
    Ok(())
}
