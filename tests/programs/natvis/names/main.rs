// Types whose names a PDB spells in its own way. Each has a layout in rust.layout.
struct Grid<A, B>(A, B);
struct Sized<T, const N: usize>([T; N]);
struct Erased<K>(*const u8, Option<K>);
struct Entry<K, V>(K, V);

fn main() {
    let text: &str = "rook";
    let grid = Grid(&[1u16, 2][..], [3u8; 3]);
    let pair = Grid((1u8, 2i64), &mut 3u32);
    let sized = Sized([1i32; 4]);
    let plain = (Erased(text.as_ptr(), Some(1u8)), Entry(1u16, 1u8));
    let nested = (Erased(text.as_ptr(), Some(vec![1u8])), Entry(1u16, vec![1u8]));
    std::hint::black_box((&text, &grid, &pair, &sized, &plain, &nested));
}
