//! The single processes of a job object, or of the user.

use std::{
    ffi::c_void,
    mem,
    os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle},
    ptr, slice,
};

use windows_sys::Win32::{
    Foundation::{FILETIME, HANDLE, NTSTATUS, UNICODE_STRING},
    System::{JobObjects as job, ProcessStatus, Threading},
};

use super::commands::{Member, split_windows_line};

/// A job with more processes shows only this many.
const MEMBER_LIMIT: usize = 4096;
/// In bytes. Windows allows no longer command line.
const LINE_LIMIT: usize = 64 * 1024;
const PROCESS_BASIC_INFORMATION: u32 = 0;
const PROCESS_COMMAND_LINE_INFORMATION: u32 = 60;

#[link(name = "ntdll")]
unsafe extern "system" {
    fn NtQueryInformationProcess(process: HANDLE, class: u32, out: *mut c_void, size: u32, used: *mut u32) -> NTSTATUS;
}

/// `JOBOBJECT_BASIC_PROCESS_ID_LIST`, with room for the ids.
#[repr(C)]
struct ProcessIds {
    assigned: u32,
    listed: u32,
    ids: [usize; MEMBER_LIMIT],
}

/// `PROCESS_BASIC_INFORMATION`.
#[repr(C)]
#[derive(Default)]
struct BasicInformation {
    other_fields: [usize; 5],
    parent: usize,
}

pub fn members(job: &OwnedHandle) -> Vec<Member> {
    let mut list = ProcessIds { assigned: 0, listed: 0, ids: [0; MEMBER_LIMIT] };
    let class = job::JobObjectBasicProcessIdList;
    let size = mem::size_of_val(&list) as u32;
    // SAFETY: the pointer and size describe `list`. After a failure it has as many ids as it says.
    unsafe {
        job::QueryInformationJobObject(job.as_raw_handle(), class, (&raw mut list).cast(), size, ptr::null_mut())
    };
    list.ids.iter().take(list.listed as usize).filter_map(|pid| describe(job, *pid as u32)).collect()
}

/// The first argument of each process that we may ask, which leaves out those of other users.
pub fn users_programs() -> Vec<String> {
    let mut pids = [0_u32; MEMBER_LIMIT];
    let mut size = 0;
    // SAFETY: the pointer and size describe `pids`. After a failure `size` is still 0.
    unsafe { ProcessStatus::K32EnumProcesses(pids.as_mut_ptr(), mem::size_of_val(&pids) as u32, &mut size) };
    let program = |pid: &u32| split_windows_line(&command_line(&open_any(*pid, 0)?)?).into_iter().next();
    pids.iter().take(size as usize / mem::size_of::<u32>()).filter_map(program).collect()
}

pub fn kill(job: &OwnedHandle, member: &Member) {
    if let Some(process) = open(job, member.pid, Threading::PROCESS_TERMINATE)
        && start_time(&process) == Some(member.started)
    {
        // SAFETY: the handle is open.
        unsafe { Threading::TerminateProcess(process.as_raw_handle(), 1) };
    }
}

fn open_any(pid: u32, rights: u32) -> Option<OwnedHandle> {
    // SAFETY: the call takes no pointers.
    let handle = unsafe { Threading::OpenProcess(rights | Threading::PROCESS_QUERY_LIMITED_INFORMATION, 0, pid) };
    if handle.is_null() {
        return None;
    }
    // SAFETY: the handle is new and ours alone.
    Some(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// `None` unless the process is in `job`.
fn open(job: &OwnedHandle, pid: u32, rights: u32) -> Option<OwnedHandle> {
    let process = open_any(pid, rights)?;
    let mut is_member = 0;
    // SAFETY: both handles are open, and the pointer is valid.
    unsafe { job::IsProcessInJob(process.as_raw_handle(), job.as_raw_handle(), &mut is_member) };
    (is_member != 0).then_some(process)
}

fn describe(job: &OwnedHandle, pid: u32) -> Option<Member> {
    let process = open(job, pid, 0)?;
    let mut basics = BasicInformation::default();
    query(&process, PROCESS_BASIC_INFORMATION, slice::from_mut(&mut basics))?;
    let arguments = split_windows_line(&command_line(&process).unwrap_or_default());
    Some(Member { pid, parent: basics.parent as u32, session: None, started: start_time(&process)?, arguments })
}

fn start_time(process: &OwnedHandle) -> Option<u64> {
    let [mut created, mut exited, mut kernel, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle is open, and the pointers are valid.
    let answered = unsafe {
        Threading::GetProcessTimes(process.as_raw_handle(), &mut created, &mut exited, &mut kernel, &mut user)
    };
    (answered != 0).then(|| u64::from(created.dwHighDateTime) << 32 | u64::from(created.dwLowDateTime))
}

fn command_line(process: &OwnedHandle) -> Option<String> {
    // The answer is one `UNICODE_STRING`, and then its text.
    let mut answer = vec![UNICODE_STRING::default(); 1 + LINE_LIMIT / mem::size_of::<UNICODE_STRING>()];
    query(process, PROCESS_COMMAND_LINE_INFORMATION, &mut answer)?;
    let line = answer.first().filter(|line| !line.Buffer.is_null())?;
    // SAFETY: the system has written `Length` bytes at `Buffer`, which is within `answer`.
    Some(String::from_utf16_lossy(unsafe { slice::from_raw_parts(line.Buffer, usize::from(line.Length) / 2) }))
}

/// Any bytes must be a valid `T`.
fn query<T>(process: &OwnedHandle, class: u32, answer: &mut [T]) -> Option<()> {
    let size = mem::size_of_val(answer) as u32;
    // SAFETY: the handle is open, and the pointer and size describe `answer`.
    let status = unsafe {
        NtQueryInformationProcess(process.as_raw_handle(), class, answer.as_mut_ptr().cast(), size, ptr::null_mut())
    };
    (status >= 0).then_some(())
}
