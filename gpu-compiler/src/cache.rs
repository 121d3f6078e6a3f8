//! The compile cache: one file per result, shared by all of a user's processes.
//!
//! An entry appears by `rename`, so a reader sees all of it or none, and it carries a checksum,
//! so a damaged one is a miss. No lock is needed. A cache that cannot be used only costs time.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ferrule_host::{setting, user};

/// Releases share this folder, so that the entries of an earlier one make room in time. None reads
/// another's, since each key covers the code that made the entry.
const FOLDER: &str = "programs/v2";
const DEFAULT_LIMIT_MIB: u64 = 512;
/// Entries are spread over this many folders, each with its share of the limit, so that a store
/// need not list the whole cache.
const SHARDS: u8 = 16;
/// A hit renews the entry's place in the eviction order at most this often.
const RENEW_AFTER: Duration = Duration::from_secs(60);

/// Collects everything that a result depends on.
#[derive(Clone, Default)]
pub(crate) struct KeyBuilder(blake3::Hasher);

impl KeyBuilder {
    pub(crate) fn add(&mut self, field: impl AsRef<[u8]>) -> &mut Self {
        let field = field.as_ref();
        self.0.update(&(field.len() as u64).to_le_bytes()).update(field);
        self
    }

    pub(crate) fn finish(&self) -> Key {
        Key(self.0.finalize())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Key(blake3::Hash);

impl AsRef<[u8]> for Key {
    fn as_ref(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl Key {
    pub(crate) fn from_bytes(bytes: &[u8]) -> Option<Self> {
        blake3::Hash::from_slice(bytes).ok().map(Self)
    }

    fn checksum(&self, payload: &[u8]) -> blake3::Hash {
        blake3::keyed_hash(self.0.as_bytes(), payload)
    }
}

/// What a run of the compiler has printed and written.
pub(crate) struct Output {
    pub(crate) log: String,
    pub(crate) file: Vec<u8>,
}

#[derive(Clone)]
pub(crate) struct Cache {
    root: PathBuf,
    shard_limit: u64,
}

impl Cache {
    /// The user's cache, unless there is no home for it or its limit is zero.
    pub(crate) fn from_environment() -> Option<Self> {
        let root = user::cache_folder()?.join(FOLDER);
        let limit = setting::number("FERRULE_CACHE_MIB", DEFAULT_LIMIT_MIB).saturating_mul(1 << 20);
        (limit > 0).then_some(Self { root, shard_limit: limit / u64::from(SHARDS) })
    }

    fn shard(&self, key: &Key) -> PathBuf {
        self.root.join(format!("{:x}", key.0.as_bytes()[0] % SHARDS))
    }

    fn path(&self, key: &Key) -> PathBuf {
        self.shard(key).join(key.0.to_hex().as_str())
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

    pub(crate) fn load(&self, key: &Key) -> Option<Output> {
        let mut entry = Vec::new();
        self.open(key)?.read_to_end(&mut entry).ok()?;
        let Some((_, payload)) =
            entry.split_first_chunk().filter(|(sum, payload)| key.checksum(payload) == **sum)
        else {
            self.report_damage(key);
            return None;
        };
        let (length, rest) = payload.split_first_chunk()?;
        let (log, file) = rest.split_at_checked(usize::from_le_bytes(*length))?;
        Some(Output { log: String::from_utf8_lossy(log).into_owned(), file: file.to_vec() })
    }

    pub(crate) fn store(&self, key: &Key, log: &str, file: &[u8]) {
        let payload = [&log.len().to_le_bytes(), log.as_bytes(), file].concat();
        self.keep(key, &[key.checksum(&payload).as_bytes(), &payload]);
    }

    /// Stores a file that another program will read in place. Its key is its checksum.
    pub(crate) fn store_file(&self, contents: &[u8]) -> Key {
        let key = Key(blake3::hash(contents));
        self.keep(&key, &[contents]);
        key
    }

    /// Where that file is, if it is whole. Another process may remove it at any time.
    pub(crate) fn find_file(&self, key: &Key) -> Option<PathBuf> {
        if blake3::Hasher::new().update_reader(self.open(key)?).ok()?.finalize() != key.0 {
            self.report_damage(key);
            return None;
        }
        Some(self.path(key))
    }

    fn keep(&self, key: &Key, parts: &[&[u8]]) {
        if let Err(error) = self.write(key, parts) {
            tracing::warn!("cannot write to the compile cache in {}: {error}", self.root.display());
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
