use rookscope_core::{Image, Reflect, image};
use rookscope_extras::{
    BTree, Best, Bloom, Bounds, BucketMap, FixedArray, Octree, PerfectMap, Strip, Track,
};
use std::fmt::Debug;

/// The image reads as the value does, and a damaged one is refused or can be read too.
fn stored<T: Reflect + Debug, R: Debug + PartialEq>(value: &T, read: impl Fn(&T) -> R) {
    let mut bytes = image::to_bytes(value).unwrap();
    let image = Image::<T>::from_bytes(&bytes).unwrap();
    assert_eq!(
        (format!("{:?}", image.root()), read(image.root())),
        (format!("{value:?}"), read(value))
    );
    assert_eq!(read(&image::from_bytes(&bytes).unwrap()), read(value));
    let type_table = u64::from_ne_bytes(*bytes.last_chunk().unwrap()) as usize;
    for bit in (0..8 * type_table).step_by(15) {
        bytes[bit / 8] ^= 1 << (bit % 8);
        if let Ok(image) = Image::<T>::from_bytes(&bytes) {
            std::hint::black_box((format!("{image:?}"), read(image.root())));
        }
        bytes[bit / 8] ^= 1 << (bit % 8);
    }
}

#[test]
fn maps_are_read_in_place() {
    let pairs = || (0..20u32).map(|n| (n * 7 % 20, n));
    let mut tree: BTree<u32, u32> = pairs().collect();
    (3..11).for_each(|key| _ = tree.remove(&key));
    stored(&tree, |tree| {
        (
            (0..20).map(|key| tree.get(&key).copied()).collect::<Vec<_>>(),
            tree.range(2..15).count(),
            tree.iter().rev().count(),
        )
    });
    stored(&BucketMap::<u32, u32, 7>::from_iter(pairs()), |map| {
        (0..40).filter_map(|key| map.get(&key)).count()
    });
    stored(&PerfectMap::new(pairs()).unwrap(), |map| {
        (0..40).filter_map(|key| map.get(&key)).count()
    });
}

#[test]
fn the_others_are_read_in_place() {
    let (mut array, mut bloom, mut best) =
        (FixedArray::<u8, 9>::new(), Bloom::new(9, 0.1), Best::new(2, 1));
    let (mut tree, mut strip) = (Octree::new(Bounds::around([0.0; 3], 8.0), 4), Strip::new());
    for n in 0..6 {
        array.push(n).unwrap();
        bloom.insert(&n);
        best.insert(n);
        tree.insert([f32::from(n) - 2.5; 3]);
        strip.insert(n.into(), n);
    }
    stored(&array, |array| array.to_vec());
    stored(&bloom, |bloom| bloom.may_contain(&3u8));
    stored(&best, |best| best.known().map(<[u8]>::to_vec));
    stored(&tree, |tree| tree.within([1.0; 3], 3.0).count());
    stored(&strip, |strip| strip.range(1.0..4.0).count());
    stored(&Track::new((0..30u8).map(|n| (n.into(), n))), |track| {
        track.sample(17.5).map(|sample| *sample.1)
    });
}

#[test]
fn values_may_change_type_but_not_what_the_contents_depend_on() {
    fn convert<New: Reflect>(old: &impl Reflect) -> Result<New, String> {
        image::from_bytes(&image::to_bytes(old).unwrap()).map_err(|error| error.to_string())
    }
    let pairs = || (0..20u8).map(|n| (n, n));
    let (tree, buckets) =
        (BTree::<u8, u8>::from_iter(pairs()), BucketMap::<u8, u8>::from_iter(pairs()));
    let perfect = PerfectMap::new(pairs()).unwrap();
    assert_eq!(convert::<BTree<u8, i64>>(&tree).unwrap().get(&7), Some(&7));
    assert_eq!(convert::<BucketMap<u8, i64>>(&buckets).unwrap().get(&7), Some(&7));
    assert_eq!(convert::<PerfectMap<u8, i64>>(&perfect).unwrap().get(&7), Some(&7));
    for error in [
        convert::<BTree<u16, u8>>(&tree).unwrap_err(),
        convert::<BucketMap<u16, u8>>(&buckets).unwrap_err(),
        convert::<PerfectMap<u16, u8>>(&perfect).unwrap_err(),
        convert::<FixedArray<u16, 2>>(&FixedArray::<u8, 2>::new()).unwrap_err(),
        convert::<Best<u16>>(&Best::<u8>::new(1, 1)).unwrap_err(),
    ] {
        assert!(error.contains("`root` depend on its `u16`, which must not change"), "{error}");
    }
}
