namespace Orlop.Interop;

internal sealed class ModelHandle : NativeHandle
{
    protected override void Release(nint pointer) => Native.orlop_model_release(pointer);
}

internal sealed class LoadOptionsHandle : NativeHandle
{
    protected override void Release(nint pointer) => Native.orlop_load_options_release(pointer);
}

internal sealed class SessionOptionsHandle : NativeHandle
{
    protected override void Release(nint pointer) => Native.orlop_session_options_release(pointer);
}

internal sealed class SessionHandle : NativeHandle
{
    protected override void Release(nint pointer) => Native.orlop_session_release(pointer);
}

internal sealed class RunOptionsHandle : NativeHandle
{
    protected override void Release(nint pointer) => Native.orlop_run_options_release(pointer);
}

internal sealed class AdapterHandle : NativeHandle
{
    protected override void Release(nint pointer) => Native.orlop_adapter_release(pointer);
}

internal sealed class AdapterOptionsHandle : NativeHandle
{
    protected override void Release(nint pointer) => Native.orlop_adapter_options_release(pointer);
}

internal sealed class PluginHandle : NativeHandle
{
    protected override void Release(nint pointer) => Native.orlop_plugin_release(pointer);
}

internal sealed class ProfileHandle : NativeHandle
{
    protected override void Release(nint pointer) => Native.orlop_profile_release(pointer);
}

internal sealed class ThreadPoolHandle : NativeHandle
{
    protected override void Release(nint pointer) => Native.orlop_thread_pool_release(pointer);
}

internal sealed class DeviceHandle : NativeHandle
{
    protected override void Release(nint pointer) => Native.orlop_device_release(pointer);
}

internal sealed class SaveOptionsHandle : NativeHandle
{
    protected override void Release(nint pointer) => Native.orlop_save_options_release(pointer);
}

internal sealed class ValueListHandle : NativeHandle
{
    protected override void Release(nint pointer) => Native.orlop_value_list_release(pointer);
}
