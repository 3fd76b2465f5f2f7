//! Passes containers to and from `plugin.rs`, across unloading and reloading it. With `--crash`, it
//! aborts while it holds blocks of both.

mod state;

use rookscope_core::{image, Allocator, Array, Image, Shared, String, Tag};
use state::State;
use std::ffi::{c_char, c_int, c_void, CStr, CString};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

unsafe extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlclose(library: *mut c_void) -> c_int;
}

static DROPS: AtomicUsize = AtomicUsize::new(0);

struct Plugin(*mut c_void);

impl Plugin {
    fn load() -> Plugin {
        let path = std::env::current_exe().unwrap().with_file_name("libplugin.so");
        let library = unsafe { dlopen(CString::new(path.to_str().unwrap()).unwrap().as_ptr(), 2) };
        assert!(!library.is_null());
        Plugin(library)
    }

    fn function<F>(&self, name: &CStr) -> F {
        unsafe { std::mem::transmute_copy(&dlsym(self.0, name.as_ptr())) }
    }

    fn state(&self) -> State {
        let mut state = State::default();
        self.function::<fn(&mut State, &'static AtomicUsize)>(c"fill")(&mut state, &DROPS);
        state
    }

    fn grow_and_free(&self, grown: &mut Array<u8>, freed: Array<u8>) -> (usize, usize) {
        self.function::<fn(&mut Array<u8>, Array<u8>) -> (usize, usize)>(c"grow_and_free")(
            grown, freed,
        )
    }

    fn unload(self) {
        assert_eq!(unsafe { dlclose(self.0) }, 0);
        assert!(!std::fs::read_to_string("/proc/self/maps").unwrap().contains("libplugin"));
    }
}

fn drops_in(work: impl FnOnce()) -> usize {
    let before = DROPS.load(Relaxed);
    work();
    DROPS.load(Relaxed) - before
}

fn main() {
    // It has the same index as the plugin's tag.
    let render = Tag::new("Render");
    let block = || render.scope(|| Array::<u8>::with_capacity(100));
    let usage = || (render.usage().blocks, render.usage().bytes);

    let plugin = Plugin::load();
    let [loaded, untouched, mut cleared, mut touched, reloaded] = [(); 5].map(|()| plugin.state());
    if std::env::args().any(|argument| argument == "--crash") {
        let _kept = block();
        std::process::abort();
    }
    assert_eq!((drops_in(|| drop(loaded)), usage()), (3, (0, 0)));
    plugin.unload();

    assert_eq!(drops_in(|| drop(untouched)), 0, "the code that would drop them is gone");
    assert_eq!(
        drops_in(|| (cleared.array.clear(), cleared.deque.clear(), cleared.map.clear()).0),
        3
    );
    let _ = (touched.array.iter_mut(), touched.deque.iter_mut(), touched.map.iter_mut());
    assert_eq!((drops_in(|| drop(touched)), usage()), (3, (0, 0)));

    let plugin = Plugin::load();
    assert_eq!(drops_in(|| drop(reloaded)), 0, "other code may be where that code was");
    let mut grown = block();
    assert_eq!(plugin.grow_and_free(&mut grown, block()), (0, 0));
    drop(grown);
    assert_eq!(usage(), (2, 200), "a tag never hears of what another library frees");
    plugin.unload();

    let plugin = Plugin::load();
    let name = Shared::new(String::from("orc"));
    let image = Image::<Shared<String>>::from_bytes(&image::to_bytes(&name).unwrap()).unwrap();
    let (given, kept) = (image.root().clone(), image.root().clone());
    let (older, newer) = (Allocator::arena(64), Allocator::arena(64));
    plugin.function::<fn(Allocator, Image<Shared<String>>, Shared<String>)>(c"drop_host_things")(
        newer, image, given,
    );
    drop((older, Allocator::arena(64)));
    assert!(!plugin.function::<fn(&Shared<String>) -> bool>(c"can_clone")(&kept));
    assert_eq!(*kept, "orc");
    println!("passed");
}
