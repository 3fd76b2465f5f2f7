use rookscope_core::image::{self, ErrorKind};
use rookscope_core::{
    Array, Buffer, Deque, Image, Map, Reflect, Set, Shared, StableHash, StableHasher, String, Tag,
    Unique,
};
use std::path::PathBuf;
use std::{fs, mem};

#[derive(Reflect, Clone, Debug, PartialEq)]
#[repr(u8)]
pub(crate) enum Shape {
    Point,
    Circle(u8, f64) = 7,
    Group { name: String, parts: Array<Shape> },
}

#[derive(Reflect, Clone, Debug, PartialEq)]
#[repr(C)]
pub(crate) enum Slot<T> {
    Empty,
    Small(u8),
    Full(T),
}

#[derive(Reflect, Clone, Debug, PartialEq)]
#[repr(C, align(64))]
pub(crate) struct Line(bool, char);

/// A key with its own hash and equality.
#[derive(Reflect, Clone, Debug, Eq)]
#[repr(transparent)]
pub(crate) struct Caseless(String);

impl PartialEq for Caseless {
    fn eq(&self, other: &Self) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

impl StableHash for Caseless {
    fn stable_hash(&self, hasher: &mut StableHasher) {
        self.0.to_ascii_lowercase().stable_hash(hasher);
    }
}

#[derive(Reflect, Clone, Debug, PartialEq)]
#[repr(C)]
#[reflect(check = |range| range.low <= range.high)]
pub(crate) struct Interval {
    low: u8,
    high: u8,
}

#[derive(Reflect, Clone, Debug, PartialEq)]
#[repr(C)]
pub(crate) struct Level {
    flag: bool,
    pub(crate) tiles: Array<i32>,
    pub(crate) spawns: Map<String, Set<u32>>,
    rows: [Array<Array<u8>>; 2],
    events: Deque<String>,
    shape: Unique<Shape>,
    textures: Array<Shared<String>>,
    lines: Buffer<Line>,
    slots: [Slot<u64>; 3],
    names: Set<Caseless>,
    nothing: Array<()>,
    interval: Interval,
}

pub(crate) fn level() -> Level {
    let stone = Shared::new(String::from("stone"));
    let mut events = Deque::with_block_size(2);
    ["c", "b", "a"].into_iter().for_each(|event| events.push_front(event.into()));
    let mut many: Set<u32> = (0..28).collect();
    many.retain(|value| value % 3 != 0);
    Level {
        flag: true,
        tiles: [1, -2, 3].into(),
        spawns: [("orc".into(), many), ("größe".into(), Set::new())].into(),
        rows: [[[1].into(), Array::new(), [2, 3].into()].into(), Array::new()],
        events,
        shape: Shape::Group {
            name: "pair".into(),
            parts: [Shape::Point, Shape::Circle(1, 2.5)].into(),
        }
        .into(),
        textures: [stone.clone(), Shared::new("moss".into()), stone].into(),
        lines: Buffer::from_fn(1, |_| Line(true, '€')),
        slots: [Slot::Empty, Slot::Small(4), Slot::Full(9)],
        names: [Caseless("Rook".into())].into(),
        nothing: [(); 5].into(),
        interval: Interval { low: 1, high: 2 },
    }
}

pub(crate) fn through_image<T: Reflect>(value: &T) -> Image<T> {
    Image::from_bytes(&image::to_bytes(value).unwrap()).unwrap()
}

fn folder(name: &str) -> PathBuf {
    let folder =
        PathBuf::from(env!("CARGO_TARGET_TMPDIR")).join(format!("{name}-{}", std::process::id()));
    fs::create_dir_all(&folder).unwrap();
    folder
}

fn mapped_level(name: &str) -> (Image<Level>, PathBuf) {
    let path = folder(name).join("level.img");
    image::write(&path, &level()).unwrap();
    // SAFETY: nothing changes the file.
    (unsafe { Image::map(&path) }.unwrap(), path)
}

#[test]
fn every_way_to_open_gives_the_value_that_was_written() {
    let (mapped, path) = mapped_level("open");
    // SAFETY: nothing changes the file, which is valid.
    let unchecked = unsafe { Image::map_unchecked(&path) }.unwrap();
    for image in [mapped, unchecked, Image::load(&path).unwrap()] {
        let root = image.root();
        assert_eq!(format!("{root:?}"), format!("{:?}", level()), "the order too");
        assert!(level() == *root && root.tiles.allocation().is_relative());
        assert!(root.names.contains(&Caseless("ROOK".into())));
        assert!(Shared::ptr_eq(&root.textures[0], &root.textures[2]));
        assert_eq!(image::to_bytes(root).unwrap(), fs::read(&path).unwrap());
    }
    fs::remove_dir_all(path.parent().unwrap()).unwrap();
}

#[test]
fn a_clone_outlives_its_image() {
    let tag = Tag::new("image clone");
    let image = tag.scope(|| through_image(&level()));
    let mut clone = image.root().clone();
    drop(image);
    assert!(clone == level() && !clone.tiles.allocation().is_relative());
    assert!(Shared::ptr_eq(&clone.textures[0], &clone.textures[2]));
    Shared::make_mut(&mut clone.textures[0]).push('!');
    assert_eq!(
        clone.textures,
        ["stone!", "moss", "stone"].map(|name| Shared::new(String::from(name)))
    );
    let held = tag.usage().bytes;
    drop(clone);
    assert!(held - tag.usage().bytes > 1000, "the last `Shared` frees the image");
}

#[test]
fn an_edit_moves_one_container_and_leaves_the_file_alone() {
    let (mut image, path) = mapped_level("edit");
    let (before, tag) = (fs::read(&path).unwrap(), Tag::new("image edit"));
    let mut expected = level();
    expected.spawns.get_mut("orc").unwrap().insert(99);
    expected.rows[0][2].push(4);
    expected.rows[0].swap(0, 2);
    expected.events[2] = "z".into();
    *expected.shape = Shape::Point;
    expected.tiles[1] = 20;
    tag.scope(|| {
        image.edit().field(|level| &level.spawns).value("orc").unwrap().make_mut().insert(99);
        assert!(image.root().spawns.allocation().is_relative());
        assert!(!image.root().spawns["orc"].allocation().is_relative());

        image.edit().field(|level| &level.rows[0]).at(2).unwrap().make_mut().push(4);
        let rows = image.edit().field(|level| &level.rows[0]).make_mut();
        let (left, right) = rows.split_at_mut(2);
        mem::swap(&mut left[0], &mut right[0]);
        image.edit().field(|level| &level.events).at(2).unwrap().set("z".into());
        image.edit().field(|level| &level.shape).inner().set(Shape::Point);
        image.edit().field(|level| &level.tiles).at(1).unwrap().set(20);
    });
    assert_eq!(*image.root(), expected);
    assert_eq!(fs::read(&path).unwrap(), before);

    image::write(&path, image.root()).unwrap();
    assert_eq!(*Image::<Level>::load(&path).unwrap().root(), expected);
    tag.scope(|| image.edit().make_mut().flag = false);
    assert!(!image.root().flag && image.root().spawns == expected.spawns);
    drop(image);
    assert_eq!(tag.usage().blocks, 0);
    fs::remove_dir_all(path.parent().unwrap()).unwrap();
}

#[test]
fn a_read_after_an_edit_in_place_is_not_stale() {
    #[inline(never)]
    fn read_edit_read(image: &mut Image<Array<i32>>) -> [i32; 2] {
        let before = image.root()[0];
        *image.edit().at(0).unwrap().make_mut() += 1;
        [before, image.root()[0]]
    }
    assert_eq!(read_edit_read(&mut through_image(&Array::from([1]))), [1, 2]);
}

#[test]
fn an_edit_cannot_reach_what_an_invariant_guards() {
    let edits: [fn(&mut Image<Level>); 3] = [
        |image| image.edit().field(|level| &level.interval.low).set(9),
        |image| image.edit().field(|level| &level.textures[0].as_bytes()[0]).set(0xFF),
        |image| {
            image.edit().field(|level| level.names.iter().next().unwrap()).set(Caseless("".into()))
        },
    ];
    for edit in edits {
        let panic = std::panic::catch_unwind(|| edit(&mut through_image(&level()))).unwrap_err();
        assert!(panic.downcast_ref::<&str>().unwrap().contains("must pick a field"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn reading_dirties_no_page() {
    let (image, path) = mapped_level("clean");
    assert!(
        *image.root() == level() && image.root().clone().names.contains(&Caseless("rook".into()))
    );
    let maps = fs::read_to_string("/proc/self/smaps").unwrap();
    let mapping = &maps[maps.find(path.to_str().unwrap()).unwrap()..];
    let copied = mapping.lines().find_map(|line| line.strip_prefix("Anonymous:"));
    assert_eq!(copied.unwrap().trim(), "0 kB");
    fs::remove_dir_all(path.parent().unwrap()).unwrap();
}

#[test]
fn the_wrong_type_is_refused_by_the_field_that_differs() {
    macro_rules! root {
        ($Name:ident { $($fields:tt)* }) => {
            #[derive(Reflect, Debug, Default)]
            #[repr(C)]
            struct $Name { $($fields)* }
        };
    }
    root!(Written { id: u32, spawns: Map<String, Set<u32>> });
    root!(Renamed { id: u32, spawns: Map<String, Set<u32>> });
    root!(Signed { id: u32, spawns: Map<String, Set<i32>> });
    root!(Listed { id: u32, spawns: Array<u8> });
    root!(Other { key: u32, spawns: Map<String, Set<u32>> });
    root!(Longer { id: u32, spawns: Map<String, Set<u32>>, extra: u8 });

    let bytes = image::to_bytes(&Written::default()).unwrap();
    assert!(Image::<Renamed>::from_bytes(&bytes).is_ok());
    for (error, expected) in [
        (
            Image::<Signed>::from_bytes(&bytes).unwrap_err(),
            "`root.spawns[value][]` is `u32` there, and `i32` here",
        ),
        (
            Image::<Listed>::from_bytes(&bytes).unwrap_err(),
            "`root.spawns` is `rookscope_core::map::Map<",
        ),
        (Image::<Other>::from_bytes(&bytes).unwrap_err(), "field `root.id` in place of `root.key`"),
        (Image::<Longer>::from_bytes(&bytes).unwrap_err(), "it lacks field `root.extra`"),
    ] {
        assert!(
            error.kind() == ErrorKind::WrongType && error.to_string().contains(expected),
            "{error}"
        );
    }
}

fn nested(depth: usize) -> Shape {
    (0..depth)
        .fold(Shape::Point, |inner, _| Shape::Group { name: String::new(), parts: [inner].into() })
}

#[test]
fn a_failed_write_leaves_the_old_file_whole() {
    let folder = folder("failed");
    let path = folder.join("shape.img");
    image::write(&path, &nested(500)).unwrap();
    assert_eq!(image::write(&path, &nested(501)).unwrap_err().kind(), ErrorKind::Limit);
    let error = image::write(folder.join("absent/shape.img"), &0u8).unwrap_err();
    assert!(error.to_string().contains("absent/shape.img"), "{error}");

    // The shell limits the size of files for a child, as a full disk would.
    #[cfg(unix)]
    {
        let script =
            r#"trap "" XFSZ; ulimit -f 1; exec "$0" --ignored --exact images::write_too_much"#;
        let mut child = std::process::Command::new("sh");
        child.args(["-c", script]).arg(std::env::current_exe().unwrap()).env("IMAGE_PATH", &path);
        let output = child.output().unwrap();
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
    }
    assert!(*Image::<Shape>::load(&path).unwrap().root() == nested(500));
    assert_eq!(fs::read_dir(&folder).unwrap().count(), 1, "no temporary file is left");
    fs::remove_dir_all(folder).unwrap();
}

#[test]
#[ignore = "a part of `a_failed_write_leaves_the_old_file_whole`"]
fn write_too_much() {
    let Some(path) = std::env::var_os("IMAGE_PATH") else { return };
    let error = image::write(path, &Array::from([0u8; 9999])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io(std::io::ErrorKind::FileTooLarge));
}

#[test]
fn static_bytes_are_read_in_place_and_copied_before_an_edit() {
    #[repr(C, align(64))]
    struct Aligned([u8; 1 << 14]);
    static BYTES: std::sync::OnceLock<Aligned> = std::sync::OnceLock::new();

    let (written, mut aligned) = (image::to_bytes(&level()).unwrap(), Aligned([0; _]));
    image::write_to(&mut aligned.0[..], &level()).unwrap();
    let bytes = &BYTES.get_or_init(|| aligned).0[..written.len()];
    let [mut image, other] = [(); 2].map(|()| Image::<Level>::from_static(bytes).unwrap());
    assert!(bytes.as_ptr_range().contains(&image.root().tiles.as_ptr().cast()));

    let texture = other.root().textures[0].clone();
    drop(other);
    image.edit().field(|level| &level.tiles).at(0).unwrap().set(9);
    assert!(image.root().tiles == [9, -2, 3] && bytes == written);
    drop(image);
    assert_eq!(*texture.clone(), "stone");

    assert_eq!(
        Image::<Level>::from_static(&bytes[16..]).unwrap_err().kind(),
        ErrorKind::Misaligned
    );
    let full = image::write_to(&mut [0; 99][..], &level()).unwrap_err();
    assert_eq!(full.kind(), ErrorKind::Io(std::io::ErrorKind::WriteZero));
}
