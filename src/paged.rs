//! A list that grows a page at a time. One that doubles needs several times its size in address
//! space, which under `ulimit -v` counts as much as memory.

use std::ops::{Index, IndexMut};

const PAGE: usize = 1 << 16;

pub struct Paged<T> {
    pages: Vec<Vec<T>>,
    len: usize,
}

impl<T> Default for Paged<T> {
    fn default() -> Self {
        Self { pages: Vec::new(), len: 0 }
    }
}

impl<T> Paged<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push(&mut self, item: T) {
        if self.len.is_multiple_of(PAGE) {
            // Most lists are short, so the first page starts small.
            self.pages.push(Vec::with_capacity(self.len.min(PAGE)));
        }
        self.pages[self.len / PAGE].push(item);
        self.len += 1;
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.pages.iter().flatten()
    }
}

impl<T> Index<usize> for Paged<T> {
    type Output = T;

    fn index(&self, at: usize) -> &T {
        &self.pages[at / PAGE][at % PAGE]
    }
}

impl<T> IndexMut<usize> for Paged<T> {
    fn index_mut(&mut self, at: usize) -> &mut T {
        &mut self.pages[at / PAGE][at % PAGE]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_keep_their_places_and_no_page_outgrows_its_size() {
        let (mut list, count) = (Paged::default(), 2 * PAGE + 1);
        (0..count).for_each(|it| list.push(it));
        assert!(list.len() == count && list.iter().copied().eq(0..count));
        assert!((0..count).all(|at| list[at] == at));
        assert!(list.pages.iter().all(|it| it.capacity() == PAGE));
    }
}
