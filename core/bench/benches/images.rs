//! Opens a file of about 100 MB and reads one entry: an image, rkyv's archive and postcard's bytes.

use divan::Bencher;
use memmap2::Mmap;
use rkyv::rancor;
use rookscope_core::{Array, Image, Map, Reflect, String, image};
use std::collections::HashMap;
use std::fs::{self, File};
use std::path::PathBuf;

const ENTRIES: u32 = 200_000;
const SAMPLES: u32 = 100;
const WANTED: &str = "asset/123456";

#[derive(Reflect)]
#[repr(C)]
struct Asset {
    id: u32,
    visible: bool,
    samples: Array<f32>,
}

#[derive(rkyv::Archive, rkyv::Serialize, serde::Serialize, serde::Deserialize)]
struct PeerAsset {
    id: u32,
    visible: bool,
    samples: Vec<f32>,
}

type Assets = Map<String, Asset>;
type PeerAssets = HashMap<std::string::String, PeerAsset>;

fn path(format: &str) -> PathBuf {
    PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("assets.{format}"))
}

fn main() {
    let (mut ours, mut peers) = (Assets::new(), PeerAssets::new());
    for id in 0..ENTRIES {
        let (name, visible) = (format!("asset/{id}"), id % 2 == 0);
        let samples: Vec<f32> = (0..SAMPLES).map(|n| (id + n) as f32).collect();
        ours.insert(name.as_str().into(), Asset { id, visible, samples: samples.clone().into() });
        peers.insert(name, PeerAsset { id, visible, samples });
    }
    // All three are written alike, since that decides how the page cache holds them.
    fs::write(path("image"), image::to_bytes(&ours).unwrap()).unwrap();
    fs::write(path("rkyv"), rkyv::to_bytes::<rancor::Error>(&peers).unwrap()).unwrap();
    fs::write(path("postcard"), postcard::to_stdvec(&peers).unwrap()).unwrap();
    drop((ours, peers));

    divan::main();
    for format in ["image", "rkyv", "postcard"] {
        println!("{format}: {} bytes", fs::metadata(path(format)).unwrap().len());
        fs::remove_file(path(format)).unwrap();
    }
}

fn mapped(format: &str) -> Mmap {
    // SAFETY: nothing changes the file.
    unsafe { Mmap::map(&File::open(path(format)).unwrap()) }.unwrap()
}

mod unchecked {
    use super::*;

    #[divan::bench(sample_count = 2000)]
    fn image() -> f32 {
        // SAFETY: nothing changes the file, which is valid.
        unsafe { Image::<Assets>::map_unchecked(path("image")) }.unwrap().root()[WANTED].samples[7]
    }

    #[divan::bench(sample_count = 2000)]
    fn rkyv() -> f32 {
        let bytes = mapped("rkyv");
        // SAFETY: the file is valid.
        let assets = unsafe { rkyv::access_unchecked::<rkyv::Archived<PeerAssets>>(&bytes) };
        assets[WANTED].samples[7].into()
    }
}

mod validated {
    use super::*;

    #[divan::bench(sample_count = 30)]
    fn image() -> f32 {
        // SAFETY: nothing changes the file.
        unsafe { Image::<Assets>::map(path("image")) }.unwrap().root()[WANTED].samples[7]
    }

    #[divan::bench(sample_count = 30)]
    fn rkyv() -> f32 {
        let bytes = mapped("rkyv");
        rkyv::access::<rkyv::Archived<PeerAssets>, rancor::Failure>(&bytes).unwrap()[WANTED].samples
            [7]
        .into()
    }

    #[divan::bench(sample_count = 10)]
    fn postcard(bencher: Bencher) {
        // The value is returned, so that dropping it is not timed.
        bencher.bench(|| {
            let assets: PeerAssets = postcard::from_bytes(&mapped("postcard")).unwrap();
            (assets[WANTED].samples[7], assets)
        });
    }
}
