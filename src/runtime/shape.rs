//! Ways into the declared form of a reply.

use super::api::{Member, Read, Shape};

impl Read {
    /// The declared form of what it fetches.
    pub fn shape(&self) -> Option<&'static Shape> {
        if self.find.is_none() {
            return self.tool.returns;
        }
        match self.tool.returns?.at(self.tool.rows?)? {
            Shape::Array(row) => Some(row),
            _ => None,
        }
    }
}

impl Shape {
    pub fn at(&'static self, path: &[&str]) -> Option<&'static Self> {
        path.iter().try_fold(self, |shape, key| shape.member(key).map(|member| member.shape))
    }

    pub fn member(&self, name: &str) -> Option<&'static Member> {
        if let Self::Object(members) = self { members.iter().find(|member| member.name == name) } else { None }
    }

    /// Of an object's field or a map's value. Anything goes where nothing is declared.
    pub fn of_field(&self, name: &str) -> &'static Self {
        match self {
            Self::Map(value) => value,
            _ => self.member(name).map_or(&Self::Json, |member| member.shape),
        }
    }
}
