//! The table through which the ICD loader calls the driver.

use std::ffi::c_void;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_COMMAND_SVM_MEMCPY, CL_COMMAND_SVM_MEMFILL};

use crate::abi::Handle;
use crate::api::context::{self, Context};
use crate::api::event::{self, Event};
use crate::api::kernel::{self, Kernel};
use crate::api::memory::{self, Mem};
use crate::api::program::{self, Program};
use crate::api::sampler::{self, Sampler};
use crate::api::unsupported::refuse;
use crate::api::{
    device, device_queue, image, image_transfer, platform, queue, svm, transfer, usm,
};
use crate::entry::{create, enqueue, map, pointer, query, status};
use crate::extension;

/// Gives the layers below what they need of this one. Every way into the library starts with this.
pub(crate) fn publish() {
    crate::abi::set_dispatch_table(&DISPATCH);
    crate::names::set_source(|| {
        let svm_free = (std::any::type_name_of_val(&usm::free), "clSVMFree");
        [names(), extension::names(), vec![svm_free]].concat()
    });
}

/// The one entry point that has no result.
unsafe extern "C" fn svm_free(context: *mut c_void, pointer: *mut c_void) {
    if let Some(free) = status(usm::free) {
        // SAFETY: both take the same arguments.
        unsafe { free(context, pointer) };
    }
}

macro_rules! table {
    ($($entries:tt)*) => {
        pub(crate) static DISPATCH: cl_icd_dispatch = cl_icd_dispatch { $($entries)* };
        crate::names::names! { $($entries)* }
    };
}

table! {
    clGetPlatformIDs: status(platform::get_ids),
    clGetPlatformInfo: query(platform::get_info),
    clGetDeviceIDs: status(platform::get_device_ids),
    clGetDeviceInfo: query(device::get_info),
    clCreateContext: create(context::create),
    clCreateContextFromType: create(context::create_from_type),
    clRetainContext: status(Handle::<Context>::retain),
    clReleaseContext: status(Handle::<Context>::release),
    clGetContextInfo: query(context::get_info),
    clCreateCommandQueue: create(queue::create),
    clRetainCommandQueue: status(queue::retain),
    clReleaseCommandQueue: status(queue::release),
    clGetCommandQueueInfo: query(queue::get_info),
    clSetCommandQueueProperty: refuse(),
    clCreateBuffer: create(memory::create_buffer),
    clCreateImage2D: create(image::create_2d),
    clCreateImage3D: create(image::create_3d),
    clRetainMemObject: status(Handle::<Mem>::retain),
    clReleaseMemObject: status(Handle::<Mem>::release),
    clGetSupportedImageFormats: status(image::get_supported_formats),
    clGetMemObjectInfo: query(memory::get_info),
    clGetImageInfo: query(image::get_info),
    clCreateSampler: create(sampler::create),
    clRetainSampler: status(Handle::<Sampler>::retain),
    clReleaseSampler: status(Handle::<Sampler>::release),
    clGetSamplerInfo: query(sampler::get_info),
    clCreateProgramWithSource: create(program::create_with_source),
    clCreateProgramWithBinary: create(program::create_with_binary),
    clRetainProgram: status(Handle::<Program>::retain),
    clReleaseProgram: status(Handle::<Program>::release),
    clBuildProgram: status(program::build),
    clUnloadCompiler: status(platform::unload_compiler_1_0),
    clGetProgramInfo: query(program::get_info),
    clGetProgramBuildInfo: query(program::get_build_info),
    clCreateKernel: create(kernel::create),
    clCreateKernelsInProgram: status(kernel::create_all),
    clRetainKernel: status(Handle::<Kernel>::retain),
    clReleaseKernel: status(Handle::<Kernel>::release),
    clSetKernelArg: status(kernel::set_arg),
    clGetKernelInfo: query(kernel::get_info),
    clGetKernelWorkGroupInfo: query(kernel::get_work_group_info),
    clWaitForEvents: status(event::wait),
    clGetEventInfo: query(event::get_info),
    clRetainEvent: status(Handle::<Event>::retain),
    clReleaseEvent: status(Handle::<Event>::release),
    clGetEventProfilingInfo: query(event::get_profiling_info),
    clFlush: status(queue::flush),
    clFinish: status(queue::finish),
    clEnqueueReadBuffer: enqueue(transfer::read),
    clEnqueueWriteBuffer: enqueue(transfer::write),
    clEnqueueCopyBuffer: enqueue(transfer::copy),
    clEnqueueReadImage: enqueue(image_transfer::read),
    clEnqueueWriteImage: enqueue(image_transfer::write),
    clEnqueueCopyImage: enqueue(image_transfer::copy),
    clEnqueueCopyImageToBuffer: enqueue(image_transfer::copy_to_buffer),
    clEnqueueCopyBufferToImage: enqueue(image_transfer::copy_from_buffer),
    clEnqueueMapBuffer: map(transfer::map),
    clEnqueueMapImage: map(image_transfer::map),
    clEnqueueUnmapMemObject: enqueue(transfer::unmap),
    clEnqueueNDRangeKernel: enqueue(kernel::launch),
    clEnqueueTask: enqueue(kernel::launch_task),
    clEnqueueNativeKernel: refuse(),
    clEnqueueMarker: status(queue::marker_1_0),
    clEnqueueWaitForEvents: status(queue::wait_for_events_1_0),
    clEnqueueBarrier: status(queue::barrier_1_0),
    clGetExtensionFunctionAddress: pointer(extension::address),
    clCreateFromGLBuffer: refuse(),
    clCreateFromGLTexture2D: refuse(),
    clCreateFromGLTexture3D: refuse(),
    clCreateFromGLRenderbuffer: refuse(),
    clGetGLObjectInfo: refuse(),
    clGetGLTextureInfo: refuse(),
    clEnqueueAcquireGLObjects: refuse(),
    clEnqueueReleaseGLObjects: refuse(),
    clGetGLContextInfoKHR: refuse(),
    clGetDeviceIDsFromD3D10KHR: refuse(),
    clCreateFromD3D10BufferKHR: refuse(),
    clCreateFromD3D10Texture2DKHR: refuse(),
    clCreateFromD3D10Texture3DKHR: refuse(),
    clEnqueueAcquireD3D10ObjectsKHR: refuse(),
    clEnqueueReleaseD3D10ObjectsKHR: refuse(),
    clSetEventCallback: status(event::set_callback),
    clCreateSubBuffer: create(memory::create_sub_buffer),
    clSetMemObjectDestructorCallback: status(memory::set_destructor_callback),
    clCreateUserEvent: create(event::create_user),
    clSetUserEventStatus: status(event::set_user_status),
    clEnqueueReadBufferRect: enqueue(transfer::read_rect),
    clEnqueueWriteBufferRect: enqueue(transfer::write_rect),
    clEnqueueCopyBufferRect: enqueue(transfer::copy_rect),
    clCreateSubDevicesEXT: status(device::create_sub_devices::<u64>),
    clRetainDeviceEXT: status(device::check),
    clReleaseDeviceEXT: status(device::check),
    clCreateEventFromGLsyncKHR: refuse(),
    clCreateSubDevices: status(device::create_sub_devices::<isize>),
    clRetainDevice: status(device::check),
    clReleaseDevice: status(device::check),
    clCreateImage: create(image::create),
    clCreateProgramWithBuiltInKernels: create(program::create_with_built_in_kernels),
    clCompileProgram: status(program::compile),
    clLinkProgram: create(program::link),
    clUnloadPlatformCompiler: status(platform::unload_compiler),
    clGetKernelArgInfo: query(kernel::get_arg_info),
    clEnqueueFillBuffer: enqueue(transfer::fill),
    clEnqueueFillImage: enqueue(image_transfer::fill),
    clEnqueueMigrateMemObjects: enqueue(transfer::migrate),
    clEnqueueMarkerWithWaitList: enqueue(queue::marker),
    clEnqueueBarrierWithWaitList: enqueue(queue::barrier),
    clGetExtensionFunctionAddressForPlatform: pointer(extension::address_for_platform),
    clCreateFromGLTexture: refuse(),
    clGetDeviceIDsFromD3D11KHR: refuse(),
    clCreateFromD3D11BufferKHR: refuse(),
    clCreateFromD3D11Texture2DKHR: refuse(),
    clCreateFromD3D11Texture3DKHR: refuse(),
    clCreateFromDX9MediaSurfaceKHR: refuse(),
    clEnqueueAcquireD3D11ObjectsKHR: refuse(),
    clEnqueueReleaseD3D11ObjectsKHR: refuse(),
    clGetDeviceIDsFromDX9MediaAdapterKHR: refuse(),
    clEnqueueAcquireDX9MediaSurfacesKHR: refuse(),
    clEnqueueReleaseDX9MediaSurfacesKHR: refuse(),
    clCreateFromEGLImageKHR: refuse(),
    clEnqueueAcquireEGLObjectsKHR: refuse(),
    clEnqueueReleaseEGLObjectsKHR: refuse(),
    clCreateEventFromEGLSyncKHR: refuse(),
    clCreateCommandQueueWithProperties: create(queue::create_with_properties),
    clCreatePipe: create(memory::create_pipe),
    clGetPipeInfo: query(memory::get_pipe_info),
    clSVMAlloc: pointer(svm::alloc),
    clSVMFree: Some(svm_free),
    clEnqueueSVMFree: enqueue(svm::enqueue_free),
    clEnqueueSVMMemcpy: enqueue(svm::copy::<CL_COMMAND_SVM_MEMCPY>),
    clEnqueueSVMMemFill: enqueue(svm::fill::<CL_COMMAND_SVM_MEMFILL>),
    clEnqueueSVMMap: enqueue(svm::map),
    clEnqueueSVMUnmap: enqueue(svm::unmap),
    clCreateSamplerWithProperties: create(sampler::create_with_properties),
    clSetKernelArgSVMPointer: status(kernel::set_arg_pointer),
    clSetKernelExecInfo: status(kernel::set_exec_info),
    clGetKernelSubGroupInfoKHR: query(kernel::get_sub_group_info),
    clCloneKernel: create(kernel::clone),
    clCreateProgramWithIL: create(program::create_with_il),
    clEnqueueSVMMigrateMem: enqueue(svm::migrate),
    clGetDeviceAndHostTimer: status(device::get_device_and_host_timer),
    clGetHostTimer: status(device::get_host_timer),
    clGetKernelSubGroupInfo: query(kernel::get_sub_group_info),
    clSetDefaultDeviceCommandQueue: status(device_queue::set_default),
    clSetProgramReleaseCallback: refuse(),
    clSetProgramSpecializationConstant: status(program::set_specialization_constant),
    clCreateBufferWithProperties: create(memory::create_buffer_with_properties),
    clCreateImageWithProperties: create(image::create_with_properties),
    clSetContextDestructorCallback: status(context::set_destructor_callback),
    clGetKernelSuggestedLocalWorkSize: status(kernel::suggest_local_size),
}
