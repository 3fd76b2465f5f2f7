//! What stored files depend on. If one of these changes, old images no longer read.

use rookscope_core::{
    Array, Deque, Map, Reflect, Set, Shared, StableHash, String, Unique, image, stable_hash,
};

#[test]
fn hashes_are_pinned() {
    #[derive(StableHash)]
    enum Key {
        _Nothing,
        Cell { x: i16, name: String },
    }
    let hashes = [
        stable_hash(&0u8),
        stable_hash(&-1i32),
        stable_hash(&u128::MAX),
        stable_hash("rook"),
        stable_hash(&"long text ".repeat(40)),
        stable_hash(&[1u32, 2]),
        stable_hash(&(Some('x'), true)),
        stable_hash(&Key::Cell { x: -3, name: "a".into() }),
    ];
    let golden = [
        0xe18485764ba03644,
        0xee36714144573794,
        0x7f663bc9a31eb2f7,
        0xf5f72379ec66b745,
        0x78f8b48227311bdf,
        0xc18c029c91df99cb,
        0x03a193772c2e0de1,
        0xb3f93761912f6cb2,
    ];
    assert_eq!(hashes, golden, "{hashes:#x?}");
    assert_eq!(
        [stable_hash(&7usize), stable_hash(&-7isize)],
        [stable_hash(&7u64), stable_hash(&-7i64)]
    );
}

#[test]
fn iteration_order_is_pinned() {
    let mut set: Set<u32> = Set::new();
    (0..20).for_each(|value| assert!(set.insert(value)));
    assert_eq!(
        Vec::from_iter(set),
        [0, 2, 4, 5, 7, 8, 10, 13, 17, 19, 1, 3, 6, 9, 11, 12, 14, 15, 16, 18]
    );
}

/// Builds the bytes of an image by hand, from the format's documentation.
#[derive(Default)]
struct Expected(Vec<u8>);

impl Expected {
    fn put(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend(bytes);
        self
    }

    fn u32(&mut self, value: u32) -> &mut Self {
        self.put(&value.to_le_bytes())
    }

    fn u64(&mut self, value: u64) -> &mut Self {
        self.put(&value.to_le_bytes())
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.u32(text.len() as u32).put(text.as_bytes())
    }

    fn link(&mut self, payload: usize) -> &mut Self {
        self.u64(payload.wrapping_sub(self.0.len()) as u64 | 1)
    }

    fn storage(&mut self, size: u8, count: u32, payload: usize) -> &mut Self {
        self.u64(0).put(&[size, 0, 3, 0]).u32(count).link(payload)
    }

    /// Padding and a header, so that the payload starts at `payload`.
    fn block(&mut self, payload: usize, align_log2: u8, size: u64) -> &mut Self {
        assert!(self.0.len() <= payload - 16);
        self.0.resize(payload - 16, 0);
        self.u32(0xB10C_C0DE).put(&[0, 0, align_log2, 4]).u64(size)
    }
}

#[cfg(target_endian = "little")]
#[test]
fn the_frame_and_the_type_table_are_pinned() {
    #[derive(Reflect)]
    #[repr(u8)]
    enum Tile {
        Wall([i16; 1]) = 3,
    }
    let mut expected = Expected::default();
    expected.put(b"ROOK\x89\n\x01\0").u64(209).put(&[3, 0, 0xFE, 0xFF]);
    expected.u32(0).u32(4);
    expected.text("suite::golden::Tile").u32(0).u64(4).u32(2).put(&[7]).u32(1).u32(1);
    expected.text("Wall").u64(3).u32(1).text("__0").u64(2).u32(3);
    expected.text("u8").u32(0).u64(1).u32(1).put(&[0]);
    expected.text("i16").u32(0).u64(2).u32(2).put(&[1]);
    expected.text("").u32(2).put(&[0]).u64(2).put(&[1]).u64(1).u64(2).u32(2).put(&[5]);
    expected.u64(20);
    assert_eq!(image::to_bytes(&Tile::Wall([-2])).unwrap(), expected.0);
}

#[cfg(target_endian = "little")]
#[test]
fn every_container_is_pinned() {
    #[derive(Reflect)]
    #[repr(C)]
    struct All(u8, Array<u16>, String, Map<u8, u16>, Deque<u8>, Unique<u8>, [Shared<u8>; 2]);

    let mut deque = Deque::with_block_size(2);
    deque.extend([2, 3]);
    deque.push_front(1);
    let (mut array, shared) = (Array::with_capacity(99), Shared::new(8));
    array.push(0x0201);
    let all =
        All(1, array, "hi".into(), [(5, 6)].into(), deque, 7.into(), [shared.clone(), shared]);
    let bytes = image::to_bytes(&all).unwrap();

    let mut expected = Expected::default();
    expected.put(b"ROOK\x89\n\x01\0").u64(bytes.len() as u64);
    expected.u64(1).storage(2, 1, 176).storage(1, 2, 200);
    expected.storage(4, 1, 224).u32(3).u32(3).storage(1, 3, 272).u32(0).u32(1);
    expected.link(352).link(376).link(376);
    expected.block(176, 3, 2).put(&[1, 2]).block(200, 3, 2).put(b"hi");
    expected.block(224, 4, 32).put(&[(stable_hash(&5u8) >> 57) as u8]).put(&[0xFF; 15]);
    expected.put(&[5, 0, 6, 0]).put(&[0; 12]);
    expected.block(272, 3, 16).link(304).link(328);
    expected.block(304, 3, 2).put(&[1, 2]).block(328, 3, 1).put(&[3]);
    expected.block(352, 3, 1).put(&[7]).block(376, 3, 8).u32(8).u32(0);
    let (values, type_table) = bytes.split_at(expected.0.len());
    assert_eq!(values, expected.0);
    assert_eq!(stable_hash(type_table), 819901109854432344, "the containers' own types");
}
