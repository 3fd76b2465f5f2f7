//! Unpacks zstd and lz4, as systemd-coredump stores cores, into a temporary file that has no name.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use crate::{MappedFile, OpenError};

/// The most that a compressed target may unpack to.
pub(crate) const MAX_UNPACKED: u64 = 256 << 30;
const ZSTD: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];
const LZ4: [u8; 4] = [0x04, 0x22, 0x4d, 0x18];
const BLOCK: usize = 1 << 16;

/// The size of the skippable frame at the start of `bytes`. Both formats allow such frames between
/// their own.
fn skippable_size(bytes: &[u8]) -> Option<usize> {
    match *bytes.first_chunk::<8>()? {
        [0x50..=0x5f, 0x2a, 0x4d, 0x18, size @ ..] => {
            Some((u32::from_le_bytes(size) as usize).saturating_add(8))
        }
        _ => None,
    }
}

pub(crate) fn is_compressed(bytes: &[u8]) -> bool {
    bytes.starts_with(&ZSTD) || bytes.starts_with(&LZ4) || skippable_size(bytes).is_some()
}

pub(crate) struct Unpacked {
    pub(crate) file: MappedFile,
    pub(crate) warning: Option<String>,
}

/// Unpacks `input`, up to `limit` bytes. It stops after the first block if `is_wanted` refuses that
/// block, so that no time is spent on a file that is no target.
pub(crate) fn unpack(
    mut input: &[u8],
    path: &Path,
    limit: u64,
    is_wanted: impl Fn(&[u8]) -> bool,
) -> Result<Unpacked, OpenError> {
    let no_room = |error: io::Error| {
        let folder = std::env::temp_dir();
        OpenError::format(
            path,
            format!(
                "cannot unpack it in {}: {error}. Set TMPDIR to a folder with room",
                folder.display()
            ),
        )
    };
    let damaged = |error| {
        OpenError::format(path, format!("the compressed data is damaged ({error}). Copy it again"))
    };
    let mut output = tempfile::tempfile().map_err(no_room)?;
    let (mut len, mut block, mut warning) = (0, Vec::with_capacity(BLOCK), None);
    'frames: while !input.is_empty() {
        if let Some(size) = skippable_size(input) {
            input = input.get(size..).unwrap_or_default();
            continue;
        }
        let mut frame = decoder(&mut input).map_err(damaged)?;
        loop {
            block.clear();
            let result = (&mut frame).take(BLOCK as u64).read_to_end(&mut block);
            if len + block.len() as u64 > limit {
                let problem = format!(
                    "it unpacks to more than {limit} bytes. Unpack it yourself, and pass the result"
                );
                return Err(OpenError::format(path, problem));
            }
            write_sparse(&mut output, &block).map_err(no_room)?;
            let is_first = len == 0;
            len += block.len() as u64;
            match result {
                Ok(..BLOCK) => break,
                Ok(_) if is_first && !is_wanted(&block) => break 'frames,
                Ok(_) => {}
                // If the file is only truncated, what has been unpacked is correct. After other
                // damage it may not be.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof && len > 0 => {
                    warning = Some(format!(
                        "the compressed file is truncated: it unpacks to only {len} bytes."
                    ));
                    break 'frames;
                }
                Err(error) => return Err(damaged(error)),
            }
        }
    }
    output.set_len(len).map_err(no_room)?;
    Ok(Unpacked { file: MappedFile::new(&output, path).map_err(no_room)?, warning })
}

/// Reads the one frame at the start of `input`.
fn decoder<'a>(input: &'a mut &[u8]) -> io::Result<Box<dyn Read + 'a>> {
    if input.starts_with(&LZ4) {
        return Ok(Box::new(lz4_flex::frame::FrameDecoder::new(input)));
    }
    #[cfg(not(windows))]
    {
        let mut decoder = zstd::Decoder::with_buffer(input)?.single_frame();
        // `zstd --long` uses windows up to this size.
        decoder.window_log_max(if cfg!(target_pointer_width = "64") { 31 } else { 30 })?;
        Ok(Box::new(decoder))
    }
    #[cfg(windows)]
    Ok(Box::new(ruzstd::decoding::StreamingDecoder::new(input).map_err(io::Error::other)?))
}

/// Writes `block`, or leaves a hole if it is all zeros, as much of a core is.
pub(crate) fn write_sparse(output: &mut File, block: &[u8]) -> io::Result<()> {
    if block.chunks(256).all(|part| part.iter().fold(0, |any, byte| any | byte) == 0) {
        output.seek(SeekFrom::Current(block.len() as i64)).map(drop)
    } else {
        output.write_all(block)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn packed(bytes: &[u8]) -> Vec<u8> {
        let mut encoder = lz4_flex::frame::FrameEncoder::new(Vec::new());
        encoder.write_all(bytes).unwrap();
        encoder.finish().unwrap()
    }

    #[test]
    fn frames_are_joined_up_to_the_limit_and_no_further() {
        let skippable = vec![0x50, 0x2a, 0x4d, 0x18, 1, 0, 0, 0, 9];
        let input = [packed(&[7; 100_000]), skippable, packed(&[0; 100_000])].concat();
        let unpacked = |limit| unpack(&input, Path::new("core"), limit, |_| true);
        assert_eq!(*unpacked(200_000).unwrap().file, [[7; 100_000], [0; 100_000]].concat());
        assert!(unpacked(199_999).err().unwrap().to_string().contains("more than 199999 bytes"));
    }

    #[test]
    fn what_is_no_target_is_not_unpacked_whole() {
        let unpacked =
            unpack(&packed(&vec![7; 10 * BLOCK]), Path::new("core"), u64::MAX, |_| false);
        assert_eq!(unpacked.unwrap().file.len(), BLOCK);
    }
}
