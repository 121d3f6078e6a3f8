//! The disk cache keeps what fits, and never gives back anything but what was stored.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ferrule_host::cache::{Cache, Key, KeyBuilder};
use tempfile::TempDir;

/// Each of the 16 shards has room for three records of `[0_u8; 1000]`.
const LIMIT: u64 = 16 * 3500;

fn empty_cache() -> (TempDir, Cache) {
    let folder = tempfile::tempdir().unwrap();
    let cache = Cache::new(folder.path(), LIMIT);
    (folder, cache)
}

fn key(number: u32) -> Key {
    KeyBuilder::default().add(number.to_le_bytes()).finish()
}

fn files(cache: &TempDir) -> Vec<PathBuf> {
    let entries = |folder: &Path| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    entries(cache.path()).flat_map(|shard| entries(&shard)).collect()
}

#[test]
fn a_record_is_found_under_its_own_key_only() {
    let (folder, cache) = empty_cache();
    let record = (String::from("log"), vec![1_u8, 2, 3]);
    cache.store(&key(1), &record);
    assert_eq!(Cache::new(folder.path(), LIMIT).load(&key(1)), Some(record));
    assert_eq!(cache.load::<(String, Vec<u8>)>(&key(2)), None);
}

#[test]
fn a_key_covers_the_order_and_the_bounds_of_its_fields() {
    let key = |[a, b]: [&str; 2]| KeyBuilder::default().add(a).add(b).finish();
    assert_eq!(key(["ab", "c"]), key(["ab", "c"]));
    assert_ne!(key(["ab", "c"]), key(["a", "bc"]));
    assert_ne!(key(["ab", "c"]), key(["c", "ab"]));
}

/// Earlier formats named an entry by the plain digest of the same fields.
#[test]
fn a_key_covers_the_format() {
    let plain = blake3::Hasher::new().update(&1_u64.to_le_bytes()).update(b"a").finalize();
    assert_ne!(KeyBuilder::default().add("a").finish().as_ref(), plain.as_bytes());
}

#[test]
fn a_damaged_or_misplaced_entry_is_a_miss() {
    let (folder, cache) = empty_cache();
    cache.store(&key(1), &7_u32);
    let path = files(&folder).remove(0);
    let whole = fs::read(&path).unwrap();
    cache.store(&key(2), &7_u32);
    let other = files(&folder).into_iter().find(|other| *other != path).unwrap();

    let mut flipped = whole.clone();
    *flipped.last_mut().unwrap() ^= 1;
    for bytes in [&flipped[..], &whole[..whole.len() - 1], &[], &fs::read(other).unwrap()] {
        fs::write(&path, bytes).unwrap();
        assert_eq!(cache.load::<u32>(&key(1)), None);
    }
    cache.store(&key(1), &8_u32);
    assert_eq!(cache.load(&key(1)), Some(8_u32));
}

#[test]
fn a_file_is_kept_as_it_is_and_checked() {
    let (_folder, cache) = empty_cache();
    let key = cache.store_file(b"contents");
    let path = cache.find_file(&key).unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"contents");
    fs::write(path, b"Contents").unwrap();
    assert_eq!(cache.find_file(&key), None);
}

#[test]
fn the_limit_holds() {
    let (folder, cache) = empty_cache();
    for number in 0..200 {
        cache.store(&key(number), &vec![0_u8; 1000]);
        assert!(cache.load::<Vec<u8>>(&key(number)).is_some());
    }
    let size: u64 = files(&folder).iter().map(|file| file.metadata().unwrap().len()).sum();
    assert!((LIMIT / 2..=LIMIT).contains(&size), "{size}");

    cache.store(&key(200), &vec![0_u8; LIMIT as usize / 16]);
    assert_eq!(cache.load::<Vec<u8>>(&key(200)), None);
}

#[test]
fn a_hit_saves_an_entry_from_eviction() {
    let (folder, cache) = empty_cache();
    cache.store(&key(0), &vec![0_u8; 1000]);
    for number in 1..200 {
        for file in files(&folder) {
            let yesterday = SystemTime::now() - Duration::from_secs(24 * 3600);
            File::open(file).unwrap().set_modified(yesterday).unwrap();
        }
        assert!(cache.load::<Vec<u8>>(&key(0)).is_some());
        cache.store(&key(number), &vec![0_u8; 1000]);
    }
}

#[test]
fn a_folder_that_cannot_be_made_only_gives_misses() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let cache = Cache::new(file.path().join("cache"), LIMIT);
    cache.store(&key(1), &7_u32);
    assert_eq!(cache.load::<u32>(&key(1)), None);
    assert_eq!(cache.find_file(&cache.store_file(b"contents")), None);
}
