//! The units of a module, gathered from its debug file, dwz's supplement and split files.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::atomic::AtomicU32;
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::HashMap;
use gimli::{AttributeValue, SectionId, UnitType};
use rookscope_memory::path_from_bytes;

use super::die::{Die, DieRef};
use super::lines::Lines;
use super::scopes::Scopes;
use super::{Dwarf, Reader};
use crate::object_file::{DebugFiles, ObjectFile};
use crate::ranges::RangeMap;
use crate::{Language, lock};

/// What is needed for types and globals. The other sections are decompressed only for stacks.
pub(super) const TYPE_SECTIONS: [&str; 7] = [
    ".debug_info",
    ".debug_abbrev",
    ".debug_str",
    ".debug_str_offsets",
    ".debug_line_str",
    ".debug_addr",
    ".debug_types",
];

/// One set of sections.
pub(super) struct SectionSet {
    /// Only [`TYPE_SECTIONS`], unless the part is split.
    pub(super) types: Dwarf,
    all: OnceLock<Dwarf>,
    /// Where the other sections are.
    file: Option<Arc<ObjectFile>>,
    /// The units of `.debug_info`, in order of offset.
    units: Range<usize>,
    abbreviations: Mutex<HashMap<usize, Arc<gimli::Abbreviations>>>,
}

impl SectionSet {
    /// With lines, ranges and location lists.
    pub(super) fn all(&self) -> &Dwarf {
        let Some(file) = &self.file else { return &self.types };
        self.all.get_or_init(|| {
            file.prefetch(&[
                ".debug_line",
                ".debug_loclists",
                ".debug_rnglists",
                ".debug_loc",
                ".debug_ranges",
            ]);
            let mut all = sections(file, |id| Some(id.name()));
            all.sup = self.types.sup.clone();
            all
        })
    }
}

pub(super) struct Unit {
    pub(super) index: u32,
    pub(super) part: Arc<SectionSet>,
    pub(super) raw: gimli::Unit<Reader>,
    /// The source language. A partial unit does not state one.
    pub(super) language: Option<Language>,
    pub(super) skeleton: Option<u32>,
    is_source_file: bool,
    pub(super) scopes: OnceLock<Scopes>,
    /// How often an entry's scope has been searched for without `scopes`.
    pub(super) searches: AtomicU32,
    pub(super) lines: OnceLock<Lines>,
    pub(super) functions: OnceLock<RangeMap<DieRef>>,
}

struct UnitSlot {
    part: Arc<SectionSet>,
    header: gimli::UnitHeader<Reader>,
    skeleton: Option<u32>,
    unit: OnceLock<Option<Box<Unit>>>,
}

#[derive(Default)]
pub(super) struct Units {
    slots: Vec<UnitSlot>,
    supplement: Option<Arc<SectionSet>>,
    signatures: HashMap<u64, DieRef>,
    /// For a skeleton, its split unit.
    pub(super) splits: HashMap<u32, u32>,
    pub(super) is_split: bool,
    pub(super) is_damaged: bool,
    /// These are declared last so that they are dropped last: all the other fields point into them.
    pub(super) files: Vec<Arc<ObjectFile>>,
}

fn reader(file: &ObjectFile, name: Option<&str>) -> Reader {
    let bytes = name.map_or(&[][..], |name| file.section(name));
    // SAFETY: a section's bytes do not move while their `ObjectFile` lives. Readers are kept only in
    // `Units`, which holds the file, and in what borrows from it; all that leaves is copied.
    let bytes = unsafe { std::mem::transmute::<&[u8], &'static [u8]>(bytes) };
    Reader::new(bytes, file.endian)
}

fn sections(file: &ObjectFile, name: impl Fn(SectionId) -> Option<&'static str>) -> Dwarf {
    let Ok(dwarf) = Dwarf::load(|id| Ok::<_, std::convert::Infallible>(reader(file, name(id))));
    dwarf
}

fn type_sections(file: &ObjectFile) -> Dwarf {
    sections(file, |id| Some(id.name()).filter(|name| TYPE_SECTIONS.contains(name)))
}

impl Units {
    pub(super) fn load(
        files: &DebugFiles<'_>,
        file: Arc<ObjectFile>,
        supplement: Option<Arc<ObjectFile>>,
    ) -> Units {
        std::thread::scope(|scope| {
            if let Some(supplement) = &supplement {
                let _ = std::thread::Builder::new()
                    .spawn_scoped(scope, || supplement.prefetch(&TYPE_SECTIONS));
            }
            file.prefetch(&TYPE_SECTIONS);
        });
        let mut units = Units { files: vec![file.clone()], ..Units::default() };
        let mut dwarf = type_sections(&file);
        if let Some(supplement) = &supplement {
            dwarf.set_sup(type_sections(supplement));
            units.files.push(supplement.clone());
        }
        let main = units.add(dwarf, Some(file.clone()), None);
        units.supplement = supplement.map(|file| units.add(type_sections(&file), Some(file), None));
        if file.has_section(".debug_addr") {
            units.add_split_units(files, &file, &main);
        }
        units
    }

    fn add(
        &mut self,
        dwarf: Dwarf,
        file: Option<Arc<ObjectFile>>,
        skeleton: Option<u32>,
    ) -> Arc<SectionSet> {
        let mut undamaged =
            |header: gimli::Result<_>| header.inspect_err(|_| self.is_damaged = true).ok();
        let mut headers: Vec<_> = dwarf.units().map_while(&mut undamaged).collect();
        let units = self.slots.len()..self.slots.len() + headers.len();
        headers.extend(dwarf.type_units().map_while(&mut undamaged));
        let (all, abbreviations) = Default::default();
        let part = Arc::new(SectionSet { types: dwarf, all, file, units, abbreviations });
        for header in headers {
            let (index, mut skeleton) = (self.slots.len() as u32, skeleton);
            if let UnitType::Type { type_signature, type_offset }
            | UnitType::SplitType { type_signature, type_offset } = header.type_()
            {
                self.signatures
                    .entry(type_signature.0)
                    .or_insert(DieRef { unit: index, offset: type_offset.0 as u32 });
                skeleton = None;
            }
            self.splits.extend(skeleton.map(|skeleton| (skeleton, index)));
            self.slots.push(UnitSlot {
                part: part.clone(),
                header,
                skeleton,
                unit: OnceLock::new(),
            });
        }
        part
    }

    fn add_split_units(&mut self, files: &DebugFiles<'_>, file: &ObjectFile, main: &SectionSet) {
        let may_be_skeleton = |header: &gimli::UnitHeader<_>| {
            header.version() < 5 || matches!(header.type_(), UnitType::Skeleton(_))
        };
        let skeletons =
            main.units.clone().filter(|&index| may_be_skeleton(&self.slots[index].header));
        let mut skeletons: Vec<_> = skeletons
            .filter_map(|index| Some((index as u32, self.get(index as u32)?.raw.dwo_id?)))
            .collect();
        self.is_split = !skeletons.is_empty();
        let mut packages = files.packages(file);
        while !skeletons.is_empty()
            && let Some(package) = packages.next()
        {
            self.add_package(package, main.all(), &mut skeletons);
        }
        let mut missing = Vec::new();
        for (index, id) in skeletons {
            let Some((folder, name)) = self.split_name(index) else { continue };
            let found = files.split_file(&folder, &name, |file| {
                let mut dwarf = sections(&file, SectionId::dwo_name);
                dwarf.make_dwo(main.all());
                let has_id = |header| dwarf.unit(header).is_ok_and(|unit| unit.dwo_id == Some(id));
                dwarf.units().map_while(Result::ok).any(has_id).then_some((dwarf, file))
            });
            match found {
                Some((dwarf, file)) => {
                    self.files.push(Arc::new(file));
                    self.add(dwarf, None, Some(index));
                }
                None => missing.push(folder.join(name)),
            }
        }
        if let Some(first) = missing.first() {
            let more = if missing.len() > 1 {
                format!(" and {} more", missing.len() - 1)
            } else {
                String::new()
            };
            files.symbols.warn(format!(
                "split debug info of {} is missing or of another build: {}{more}. \
                 Pass --symbols with the folder of its .dwo files or its .dwp file",
                files.module.name(),
                first.display(),
            ));
        }
    }

    /// Adds the units that a `.dwp` has, and takes them off `skeletons`.
    fn add_package(
        &mut self,
        file: ObjectFile,
        parent: &Dwarf,
        skeletons: &mut Vec<(u32, gimli::DwoId)>,
    ) {
        let section = |id: SectionId| Ok::<_, gimli::Error>(reader(&file, id.dwo_name()));
        let Ok(package) = gimli::DwarfPackage::load(section, reader(&file, None)) else { return };
        self.files.push(Arc::new(file));
        let wanted = skeletons.len();
        skeletons.retain(|&(index, id)| {
            let found = package.find_cu(id, parent).ok().flatten();
            found.map(|dwarf| self.add(dwarf, None, Some(index))).is_none()
        });
        if skeletons.len() < wanted {
            for dwarf in (1..=package.tu_index.unit_count())
                .map_while(|row| package.tu_sections(row, parent).ok())
            {
                self.add(dwarf, None, None);
            }
        }
    }

    fn split_name(&self, skeleton: u32) -> Option<(PathBuf, PathBuf)> {
        let root = self.root(skeleton)?;
        let name = root
            .string(gimli::DW_AT_dwo_name)
            .or_else(|| root.string(gimli::DW_AT_GNU_dwo_name))?;
        Some((
            path_from_bytes(root.string(gimli::DW_AT_comp_dir).unwrap_or_default()),
            path_from_bytes(name),
        ))
    }

    pub(super) fn count(&self) -> u32 {
        self.slots.len() as u32
    }

    pub(super) fn get(&self, index: u32) -> Option<&Unit> {
        let slot = self.slots.get(index as usize)?;
        slot.unit.get_or_init(|| self.parse(index, slot).map(Box::new)).as_deref()
    }

    /// The units that may have code: not partial units or type units.
    pub(super) fn with_code(&self) -> impl Iterator<Item = &Unit> {
        let is_full = |slot: &UnitSlot| {
            matches!(slot.header.type_(), UnitType::Compilation | UnitType::Skeleton(_))
        };
        let full = self
            .slots
            .iter()
            .zip(0..)
            .filter(move |(slot, _)| is_full(slot) && slot.skeleton.is_none());
        full.filter_map(|(_, index)| self.get(index))
    }

    /// Whether a unit describes one source file. Partial units and type units are shared, and
    /// link-time optimisation in GCC makes units that complete the entries of many files.
    pub(super) fn is_source_file(&self, index: u32) -> bool {
        self.get(index).is_some_and(|unit| unit.is_source_file)
    }

    /// The units that `.debug_aranges` lists, by address.
    pub(super) fn listed_ranges(&self) -> RangeMap<u32> {
        let mut ranges = Vec::new();
        if let Some(UnitSlot { part, .. }) = self.slots.first() {
            let slots = &self.slots[part.units.clone()];
            for header in part.all().debug_aranges.headers().map_while(Result::ok) {
                let Ok(index) = slots.binary_search_by_key(&header.debug_info_offset().0, |slot| {
                    slot.header.offset().0
                }) else {
                    continue;
                };
                let listed = header.entries().map_while(Result::ok).map(|entry| entry.range());
                ranges.extend(
                    listed
                        .filter(|range| range.begin != 0)
                        .map(|range| (range.begin..range.end, index as u32)),
                );
            }
        }
        ranges.into_iter().collect()
    }

    pub(super) fn root(&self, index: u32) -> Option<Die<'_>> {
        let unit = self.get(index)?;
        Die::read(self, unit, unit.raw.header.root_offset().0)
    }

    pub(super) fn die(&self, at: DieRef) -> Option<Die<'_>> {
        Die::read(self, self.get(at.unit)?, at.offset as usize)
    }

    /// What a reference in `unit` refers to.
    pub(super) fn resolve(&self, unit: &Unit, reference: AttributeValue<Reader>) -> Option<DieRef> {
        let (part, offset) = match reference {
            AttributeValue::UnitRef(offset) => {
                return Some(DieRef { unit: unit.index, offset: offset.0.try_into().ok()? });
            }
            AttributeValue::DebugTypesRef(signature) => {
                return self.signatures.get(&signature.0).copied();
            }
            AttributeValue::DebugInfoRef(offset) => (&unit.part, offset),
            AttributeValue::DebugInfoRefSup(offset) => (self.supplement.as_ref()?, offset),
            _ => return None,
        };
        let slots = &self.slots[part.units.clone()];
        let position =
            slots.partition_point(|slot| slot.header.offset().0 <= offset.0).checked_sub(1)?;
        let offset = offset.to_unit_offset(&slots[position].header)?;
        Some(DieRef {
            unit: (part.units.start + position) as u32,
            offset: offset.0.try_into().ok()?,
        })
    }

    /// As `gimli::Unit::new`, but does not parse the line table. That is too slow for the tens of
    /// thousands of units that dwz makes.
    fn parse(&self, index: u32, slot: &UnitSlot) -> Option<Unit> {
        let UnitSlot { part, header, skeleton, .. } = slot;
        let (encoding, file_type) = (header.encoding(), part.types.file_type);
        let key = header.debug_abbrev_offset().0;
        let known = lock(&part.abbreviations).get(&key).cloned();
        let abbreviations = match known {
            Some(known) => known,
            None => {
                let parsed = part.types.abbreviations(header).ok()?;
                lock(&part.abbreviations).entry(key).or_insert(parsed).clone()
            }
        };
        let root = header.entry(&abbreviations, header.root_offset()).ok()?;
        let mut raw = gimli::Unit {
            header: *header,
            abbreviations,
            name: None,
            comp_dir: None,
            low_pc: 0,
            str_offsets_base: gimli::DebugStrOffsetsBase::default_for_encoding_and_file(
                encoding, file_type,
            ),
            addr_base: gimli::DebugAddrBase(0),
            loclists_base: gimli::DebugLocListsBase::default_for_encoding_and_file(
                encoding, file_type,
            ),
            rnglists_base: gimli::DebugRngListsBase::default_for_encoding_and_file(
                encoding, file_type,
            ),
            line_program: None,
            dwo_id: if let UnitType::Skeleton(id) = header.type_() { Some(id) } else { None },
        };
        let mut language = None;
        for attribute in root.attrs() {
            match attribute.value() {
                AttributeValue::DebugStrOffsetsBase(base) => raw.str_offsets_base = base,
                AttributeValue::DebugAddrBase(base) => raw.addr_base = base,
                AttributeValue::DebugLocListsBase(base) => raw.loclists_base = base,
                AttributeValue::DebugRngListsBase(base) => raw.rnglists_base = base,
                AttributeValue::DwoId(id) => raw.dwo_id = Some(id),
                AttributeValue::Language(stated) => language = Some(language_of(stated)),
                _ => {}
            }
        }
        let low_pc = root
            .attr_value(gimli::DW_AT_low_pc)
            .and_then(|value| part.types.attr_address(&raw, value).ok()?);
        raw.low_pc = low_pc.unwrap_or(0);
        if let Some(skeleton) = skeleton {
            raw.copy_relocated_attributes(&self.get(*skeleton)?.raw);
        }
        let name =
            root.attr_value(gimli::DW_AT_name).and_then(|it| part.types.attr_string(&raw, it).ok());
        let is_source_file = root.tag == gimli::DW_TAG_compile_unit
            && name.is_none_or(|name| name.slice() != b"<artificial>");
        let (scopes, searches, lines, functions) = Default::default();
        Some(Unit {
            index,
            part: part.clone(),
            raw,
            language,
            skeleton: *skeleton,
            is_source_file,
            scopes,
            searches,
            lines,
            functions,
        })
    }
}

fn language_of(language: gimli::DwLang) -> Language {
    match language.static_string() {
        Some("DW_LANG_Rust") => Language::Rust,
        Some(name) if name.contains("plus_plus") => Language::Cpp,
        _ => Language::C,
    }
}
