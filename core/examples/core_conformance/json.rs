//! What each value holds, by the containers' own API, in the JSON of `rookscope export`.

use rookscope_core::{Array, Buffer, Deque, Map, Optional, Set, Shared, String, Unique};
use serde_json::{Value, json};
use std::num::NonZero;
use std::time::Duration;

pub(crate) trait Json {
    fn json(&self) -> Value;
}

macro_rules! json_by {
    ($(<$($T:ident),*> $Type:ty),* => |$this:ident| $json:expr) => {$(
        impl<$($T: Json),*> Json for $Type {
            fn json(&self) -> Value {
                let $this = self;
                $json
            }
        }
    )*};
}

json_by!(<> u8, <> u16, <> u32, <> u64, <> i32, <> i64, <> f32, <> bool => |scalar| json!(scalar));
json_by!(<> String => |text| json!(text.as_str()));
json_by!(<T> Array<T>, <T> Buffer<T>, <T> Deque<T>, <T> Set<T> => |items| items.iter().map(T::json).collect());
json_by!(<K, V> Map<K, V> => |map| map.iter().map(|(key, value)| json!([key.json(), value.json()])).collect());
json_by!(<T> Unique<T>, <T> Shared<T> => |pointer| T::json(pointer));
json_by!(<> NonZero<u32>, <> NonZero<i16> => |number| json!(number.get()));
json_by!(<> Duration => |time| json!({"secs": time.as_secs(), "nanos": time.subsec_nanos()}));
json_by!(<T> Optional<T> => |optional| optional.as_ref().map_or(Value::Null, T::json));

impl<T: Json, const N: usize> Json for [T; N] {
    fn json(&self) -> Value {
        self.iter().map(T::json).collect()
    }
}

/// Declares a struct that can be stored in an image and can say what it holds.
macro_rules! record {
    ($(#[$attribute:meta])* $Name:ident { $($field:ident: $Type:ty),* $(,)? }) => {
        #[derive(Reflect)]
        #[repr(C)]
        $(#[$attribute])*
        struct $Name { $($field: $Type),* }

        impl Json for $Name {
            fn json(&self) -> serde_json::Value {
                let fields: Vec<(&str, serde_json::Value)> = vec![$((stringify!($field), self.$field.json())),*];
                fields.into_iter().collect::<serde_json::Value>()
            }
        }
    };
}

pub(crate) use record;
