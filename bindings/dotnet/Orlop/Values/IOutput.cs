using Orlop.Interop;

namespace Orlop;

/// <summary>What a caller can give a run to fill.</summary>
internal interface IOutput
{
    /// <summary>Takes the content of the output called <paramref name="name"/>.</summary>
    void Receive(TensorHandle result, string name);
}
