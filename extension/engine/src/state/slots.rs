//! Lets each family of tools keep state of its own type, without the core knowing it.

use std::any::{Any, TypeId};
use std::{cell::RefCell, collections::HashMap, rc::Rc};

#[derive(Default)]
pub struct Slots(RefCell<HashMap<TypeId, Rc<dyn Any>>>);

impl Slots {
    pub fn get<T: Default + 'static>(&self) -> Rc<RefCell<T>> {
        let mut slots = self.0.borrow_mut();
        let slot = slots.entry(TypeId::of::<T>()).or_insert_with(|| Rc::new(RefCell::new(T::default())));
        slot.clone().downcast().unwrap_or_default()
    }

    pub fn clear(&self) {
        self.0.take();
    }
}
