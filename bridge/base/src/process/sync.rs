//! Locks and budgets between threads.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

/// A panic ends the process, so a poisoned lock is never seen outside tests.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Bounds what one thread has handed to another, such as bytes in a queue.
#[derive(Clone)]
pub struct Budget(Arc<Account>);

struct Account {
    limit: usize,
    spent: Mutex<usize>,
    freed: Condvar,
}

/// A share of a budget, given back when it is dropped.
pub struct Lease {
    budget: Budget,
    amount: usize,
}

impl Budget {
    pub fn new(limit: usize) -> Self {
        Self(Arc::new(Account { limit, spent: Mutex::new(0), freed: Condvar::new() }))
    }

    pub fn has_room(&self) -> bool {
        *lock(&self.0.spent) < self.0.limit
    }

    pub fn wait_for_room(&self) {
        let room = self.0.freed.wait_while(lock(&self.0.spent), |spent| *spent >= self.0.limit);
        drop(room.unwrap_or_else(PoisonError::into_inner));
    }

    /// Never waits, so that it can be called under a lock, and one item of any size always fits.
    pub fn lease(&self, amount: usize) -> Lease {
        *lock(&self.0.spent) += amount;
        Lease { budget: self.clone(), amount }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        *lock(&self.budget.0.spent) -= self.amount;
        self.budget.0.freed.notify_all();
    }
}
